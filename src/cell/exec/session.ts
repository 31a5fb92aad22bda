import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import type { TerminalSize } from '../../api/exec.js';
import { quote } from '../../platform/shell-quote.js';
import { needProgram, runScript, searchPath } from '../programs.js';

export interface Session {
  /** It leads a process group. */
  child: ChildProcessWithoutNullStreams;
  resize(size: TerminalSize): Promise<void>;
}

/** Runs a shell script on pipes, or on a terminal. Node cannot open one, so `script` does. */
export function startSession(script: string, terminal: TerminalSize | undefined): Session {
  const options = { cwd: '/', env: { PATH: searchPath(), SHELL: '/bin/sh' }, detached: true };
  if (!terminal) {
    const child = spawn('/bin/sh', [script], options);
    child.stdin.on('error', () => {});
    return { child, resize: () => Promise.resolve() };
  }

  const inner = `stty rows ${terminal.rows} cols ${terminal.columns}; tty >&3; exec /bin/sh ${quote(script)} 3>&-`;
  const program = needProgram('script', "util-linux (Debian's bsdutils)");
  const child = spawn(program, ['-qefc', inner, '/dev/null'], { ...options, stdio: ['pipe', 'pipe', 'pipe', 'pipe'] });
  child.stdin.on('error', () => {});
  const device = new Promise<string>((resolve) => {
    (child.stdio[3] as Readable).once('data', (name: Buffer) => resolve(name.toString().trim()));
  });
  const resize = async ({ rows, columns }: TerminalSize): Promise<void> => {
    const path = await device;
    // Once the session has ended, the name may be another's.
    if (child.exitCode !== null || child.signalCode !== null) return;
    await runScript(`stty -F "$1" rows ${rows} cols ${columns}`, [path]).catch(() => {});
  };
  return { child, resize };
}
