import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { lstatSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { messageOf } from '../diagnostics.js';
import { fitsSocket, makeSocketFolder } from '../socket-folder.js';
import { PluginError } from './errors.js';
import { within } from './within.js';

const KEPT_LINES = 20;
const MAX_LINE_LENGTH = 8192;
/** How long to wait for the end of a dead plugin's output, which a process that it detached may hold open. */
const DRAIN_MS = 250;

/**
 * Its input ends when this process does, however that comes about. Node cannot ask the kernel to kill a child with its
 * parent, and a Go plugin would run on for ever.
 */
const WATCHDOG = 'read group; read never; [ -n "$group" ] && kill -s KILL -- "-$group"; rm -rf -- "$1"';

const SPAWN_PROBLEMS: Record<string, string> = {
  ENOENT: 'it, or the interpreter that it names, does not exist',
  EACCES: 'it is not an executable file',
};

export interface ProcessOptions {
  args?: readonly string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
  onLog?(line: string): void;
}

/** Go plugins log every call and request, which would bury the cause of a failure. */
export const isTrace = (line: string): boolean => /"@level":"(trace|debug)"|^[\d/:.TZ +-]*\[(TRACE|DEBUG)\]/.test(line);

/** Calls `onLine` for each line, cut to a bounded length. */
function readLines(stream: Readable, onLine: (line: string) => void): void {
  let partial = '';
  stream.setEncoding('utf8').on('error', () => {});
  stream.on('data', (text: string) => {
    const lines = (partial + text).split('\n');
    partial = lines.pop() ?? '';
    if (partial.length > MAX_LINE_LENGTH) [lines[lines.length], partial] = [partial, ''];
    for (const line of lines) onLine(line.slice(0, MAX_LINE_LENGTH));
  });
  stream.on('end', () => partial && onLine(partial));
}

/** A plugin's process, in a group of its own that ends with it and with this process. */
export class PluginProcess {
  readonly firstLine: Promise<string>;
  /** Resolves, with the error for any call that is cut short, once the process is gone and cleaned up after. */
  readonly ended: Promise<PluginError>;
  /** Removed after the process has ended. */
  socketPath?: string;
  private readonly child: ChildProcess;
  private readonly lastLines: string[] = [];
  private panicLine?: string;
  private reason?: string;
  private isGone = false;
  private isExitExpected = false;

  constructor(
    private readonly path: string,
    private readonly options: ProcessOptions,
  ) {
    const folder = makeSocketFolder();
    const env: NodeJS.ProcessEnv = { ...options.env, PLUGIN_UNIX_SOCKET_DIR: folder };
    // Older plugins put their socket in TMPDIR, however long that is.
    if (!fitsSocket(env.TMPDIR ?? tmpdir())) env.TMPDIR = folder;

    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'skep-plugin-watchdog', folder], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { PATH: process.env.PATH },
    });
    watchdog.stdin.on('error', () => {});
    const watchdogEnded = once(watchdog, 'exit').catch((error) => this.kill(`has no watchdog: ${messageOf(error)}`));
    const cleanUp = async (): Promise<void> => {
      watchdog.kill('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
      await watchdogEnded;
    };
    try {
      this.child = spawn(resolve(path), options.args ?? [], {
        env,
        cwd: options.cwd,
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe'],
      });
    } catch (error) {
      void cleanUp();
      throw new PluginError(`${path} could not be started: ${messageOf(error)}`);
    }
    if (this.child.pid) watchdog.stdin.write(`${this.child.pid}\n`);

    this.firstLine = new Promise((resolveLine) => {
      let onLine = (line: string): void => {
        resolveLine(line);
        onLine = (later) => this.log(later);
      };
      if (this.child.stdout) readLines(this.child.stdout, (line) => onLine(line));
    });
    if (this.child.stderr) this.logFrom(this.child.stderr);
    this.ended = this.waitForEnd(cleanUp);
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  logFrom(stream: Readable): void {
    readLines(stream, (line) => this.log(line));
  }

  /** Calls in progress fail with the plugin's name followed by `reason`. */
  kill(reason: string): void {
    if (this.isGone) return;
    this.reason ??= reason;
    this.killGroup();
  }

  /** Names the reason for an exit that has been asked for. */
  expectExit(reason: string): void {
    if (this.isGone || this.reason) return;
    this.reason = reason;
    this.isExitExpected = true;
  }

  private killGroup(): void {
    try {
      if (this.child.pid) process.kill(-this.child.pid, 'SIGKILL');
    } catch {
      // No process is left in the group.
    }
  }

  private log(line: string): void {
    if (line.trim() === '') return;
    // Go's stack traces are long enough to push their own cause out of the last lines.
    if (/^(panic|fatal error): /.test(line)) this.panicLine ??= line;
    if (!isTrace(line) && this.lastLines.push(line.slice(0, 500)) > KEPT_LINES) this.lastLines.shift();
    this.options.onLog?.(line);
  }

  private async waitForEnd(cleanUp: () => Promise<void>): Promise<PluginError> {
    const drained = new Promise((resolveDrained) => this.child.on('close', resolveDrained));
    const how = await once(this.child, 'exit').then(
      ([code, signal]) => (signal ? `was killed by ${signal}` : `exited with status ${code}`),
      (error: NodeJS.ErrnoException) => `could not be started: ${SPAWN_PROBLEMS[error.code ?? ''] ?? error.message}`,
    );
    this.isGone = true;
    this.killGroup();
    await within(DRAIN_MS, drained);
    this.child.stdout?.destroy();
    this.child.stderr?.destroy();
    try {
      await cleanUp();
      if (this.socketPath && lstatSync(this.socketPath).isSocket()) rmSync(this.socketPath);
    } catch {
      // The plugin has removed its socket itself.
    }
    if (this.isExitExpected) return new PluginError(`${basename(this.path)} ${this.reason}`);
    const stderr =
      this.panicLine && !this.lastLines.includes(this.panicLine) ? [this.panicLine, ...this.lastLines] : this.lastLines;
    const output = stderr.length > 0 ? `. Its last output:\n${stderr.map((line) => `  ${line}`).join('\n')}` : '';
    const name = this.child.pid ? basename(this.path) : this.path;
    return new PluginError(`${name} ${this.reason ?? how}${output}`, { stderr });
  }
}
