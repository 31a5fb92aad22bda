import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../platform/errors.js';
import type { EncryptedStore, StoreOptions } from '../encrypted-store.js';
import type { Answer, Call, StreamMethod } from './worker.js';

type CallMethod = Exclude<keyof EncryptedStore, StreamMethod>;
type ItemOf<Method extends StreamMethod> =
  ReturnType<EncryptedStore[Method]> extends AsyncGenerator<infer Item> ? Item : never;

/** More than PostgreSQL's own limits, whose errors say more. Opening may try several hosts, or recover a long log. */
const [ANSWER_LIMIT_S, OPEN_LIMIT_S] = [25, 120];

interface Waiting {
  resolve(value: unknown): void;
  reject(error: Error): void;
  readonly limitS: number;
  waitedS: number;
}

const noAnswer = (limitS: number): Error =>
  new Error(`the store has not answered for ${limitS} s: does its disk hang?`);

/**
 * Calls an `EncryptedStore` that lives in a thread of its own. A call that gets no answer in time fails, but may still
 * be carried out. A thread that hangs is not replaced: it cannot be stopped, and its write would land after later ones.
 */
export class StoreThread {
  readonly opened: Promise<unknown>;
  readonly #worker: Worker;
  readonly #waiting = new Map<number, Waiting>();
  // Ticks are counted, not time, so that a server that was frozen blames nothing on its store.
  readonly #ticks = setInterval(() => this.#tick(), 1000).unref();
  #silentS = 0;
  #lastId = 0;
  #ended: Error | undefined;

  constructor(options: StoreOptions) {
    this.opened = this.#answerTo(0, OPEN_LIMIT_S);
    this.#worker = new Worker(createRequire(import.meta.url).resolve('#store-worker'), {
      workerData: options,
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    });
    this.#worker.on('message', ([id, error, value]: Answer) => {
      this.#silentS = 0;
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error === undefined) waiting?.resolve(value);
      else waiting?.reject(new Error(error));
    });
    this.#worker.on('error', (error) => this.#end(`the store's thread failed: ${messageOf(error)}`));
    this.#worker.on('exit', () => this.#end('the database is closed'));
    this.opened.catch((error: unknown) => {
      this.#end(messageOf(error));
      return this.terminate();
    });
  }

  get hasEnded(): boolean {
    return this.#ended !== undefined;
  }

  call<Method extends CallMethod>(
    method: Method,
    ...args: Parameters<EncryptedStore[Method]>
  ): ReturnType<EncryptedStore[Method]> {
    return this.#send(method, args) as ReturnType<EncryptedStore[Method]>;
  }

  /** The thread works on one item more than has been asked for. */
  async *stream<Method extends StreamMethod>(
    method: Method,
    ...args: Parameters<EncryptedStore[Method]>
  ): AsyncGenerator<ItemOf<Method>> {
    const number = ++this.#lastId;
    const ask = (): Promise<IteratorResult<ItemOf<Method>>> => {
      const asked = this.#send('next', [number, method, ...args]) as Promise<IteratorResult<ItemOf<Method>>>;
      asked.catch(() => {});
      return asked;
    };
    try {
      for (let item = await ask(); !item.done;) {
        const next = ask();
        yield item.value;
        item = await next;
      }
    } finally {
      // Sent even to a thread that hangs, which would otherwise keep the stream's snapshot for good.
      const returned = this.#post('return', [number]).catch(() => {});
      if (!this.#hangs) await returned;
    }
  }

  async terminate(): Promise<void> {
    const terminated = this.#worker.terminate();
    if (!this.#hangs) await terminated;
  }

  get #hangs(): boolean {
    return this.#silentS >= ANSWER_LIMIT_S;
  }

  #send(method: Call[1], args: unknown[]): Promise<unknown> {
    return this.#hangs && !this.#ended ? Promise.reject(noAnswer(ANSWER_LIMIT_S)) : this.#post(method, args);
  }

  #post(method: Call[1], args: unknown[]): Promise<unknown> {
    if (this.#ended) return Promise.reject(this.#ended);
    const id = ++this.#lastId;
    this.#worker.postMessage([id, method, ...args] satisfies Call);
    return this.#answerTo(id, ANSWER_LIMIT_S);
  }

  #answerTo(id: number, limitS: number): Promise<unknown> {
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject, limitS, waitedS: 0 }));
  }

  #tick(): void {
    if (this.#waiting.size > 0) this.#silentS++;
    for (const waiting of this.#waiting.values()) {
      if (++waiting.waitedS === waiting.limitS) waiting.reject(noAnswer(waiting.limitS));
    }
  }

  #end(reason: string): void {
    this.#ended ??= new Error(reason);
    clearInterval(this.#ticks);
    for (const waiting of this.#waiting.values()) waiting.reject(this.#ended);
    this.#waiting.clear();
  }
}
