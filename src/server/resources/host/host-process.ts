import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { ApplyError, PluginError } from '../../../plugin/host/errors.js';
import type { Call, Calls } from './calls.js';
import { errorOf, pack, type Reply, type Request, unpack } from './messages.js';

const [QUESTION_LIMIT_MINUTES, CHANGE_LIMIT_MINUTES] = [5, 120];
/** More than a plugin gets to stop or to exit. */
const PATIENCE_MS = 20_000;

export type Method = keyof Calls;
export type ArgumentsOf<Name extends Method> = Calls[Name] extends (call: Call, ...args: infer Args) => unknown
  ? Args
  : never;
export type ResultOf<Name extends Method> = Promise<Awaited<ReturnType<Calls[Name]>>>;

interface Waiting extends Partial<Call> {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

/** The server's end of a plugin host process. */
export class HostProcess {
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, Waiting>();
  readonly #ended: Promise<void>;
  #failure: Error | undefined;
  #lastId = 0;

  constructor(private readonly log: (plugin: string, line: string, level: 'debug' | 'warn') => void) {
    const { PATH, TMPDIR, LD_LIBRARY_PATH } = process.env;
    this.#child = fork(createRequire(import.meta.url).resolve('#plugin-host'), {
      // It needs none of the server's secrets, nor its flags, such as a debugger's port.
      env: { PATH, TMPDIR, LD_LIBRARY_PATH },
      execArgv: [],
      serialization: 'advanced',
      // Ctrl-C is for the server, which then stops the providers.
      detached: true,
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    this.#child.on('message', (message) => this.#receive(unpack(message) as Reply));
    this.#ended = new Promise<string>((resolve) => {
      this.#child.on('error', (error) => resolve(`failed: ${error.message}`));
      this.#child.on('exit', (code, signal) => resolve(signal ? `was killed by ${signal}` : `exited with ${code}`));
    }).then((how) => {
      this.#failure = new PluginError(`the process that hosts the plugins ${how}`);
      for (const waiting of this.#waiting.values()) waiting.reject(this.#failure);
    });
  }

  /** An aborted call still ends with the plugin's answer, which may hold a half-made object. */
  async call<Name extends Method>(options: Partial<Call>, method: Name, ...args: ArgumentsOf<Name>): ResultOf<Name> {
    options.signal?.throwIfAborted();
    if (this.#failure) throw this.#failure;
    const id = ++this.#lastId;
    let overdue: NodeJS.Timeout | undefined;
    const abort = (): void => {
      this.#send({ kind: 'abort', id });
      overdue ??= this.#killSoon();
    };
    options.signal?.addEventListener('abort', abort);
    const limitMinutes = method === 'apply' || method === 'provision' ? CHANGE_LIMIT_MINUTES : QUESTION_LIMIT_MINUTES;
    let isLate = false;
    const limit = setTimeout(() => ((isLate = true), abort()), limitMinutes * 60_000);
    try {
      return (await new Promise((resolve, reject) => {
        this.#waiting.set(id, { ...options, resolve, reject });
        this.#send({ kind: 'call', id, method, args });
      })) as Awaited<ResultOf<Name>>;
    } catch (error) {
      if (!isLate) throw error;
      const late = new PluginError(`the plugin had not answered after ${limitMinutes} minutes, and was stopped`);
      throw error instanceof ApplyError ? new ApplyError(late, error.state) : late;
    } finally {
      clearTimeout(limit);
      this.#waiting.delete(id);
      options.signal?.removeEventListener('abort', abort);
      clearTimeout(overdue);
    }
  }

  async close(): Promise<void> {
    const overdue = this.#killSoon();
    await this.call({}, 'close').catch(() => {});
    if (this.#child.connected) this.#child.disconnect();
    await this.#ended;
    clearTimeout(overdue);
  }

  #killSoon(): NodeJS.Timeout {
    return setTimeout(() => this.#child.kill('SIGKILL'), PATIENCE_MS);
  }

  /** If it cannot be sent the process has ended, which fails the call. */
  #send(request: Request): void {
    if (this.#child.connected) this.#child.send(pack(request), () => {});
  }

  #receive(reply: Reply): void {
    if (reply.kind === 'log') return this.log(reply.plugin, reply.line, 'debug');
    const waiting = this.#waiting.get(reply.id);
    if (reply.kind === 'output') waiting?.onOutput?.(reply.line);
    else if (reply.kind === 'result') waiting?.resolve(reply.value);
    else {
      const { message, stderr } = reply.failure;
      if (stderr?.length) this.log(message.split(' ', 1)[0]!, message, 'warn');
      waiting?.reject(errorOf(reply.failure));
    }
  }
}
