import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../platform/errors.js';
import type { EncryptedStore, StoreOptions } from '../encrypted-store.js';
import type { Answer, Call, StreamMethod } from './worker.js';

type CallMethod = Exclude<keyof EncryptedStore, StreamMethod>;
type ItemOf<Method extends StreamMethod> =
  ReturnType<EncryptedStore[Method]> extends AsyncGenerator<infer Item> ? Item : never;

/** Calls an `EncryptedStore` that lives in a thread of its own. */
export class StoreThread {
  readonly opened: Promise<unknown>;
  readonly #worker: Worker;
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #lastId = 0;
  #ended: Error | undefined;

  constructor(options: StoreOptions) {
    this.opened = this.#answerTo(0);
    this.#worker = new Worker(createRequire(import.meta.url).resolve('#store-worker'), {
      workerData: options,
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    });
    this.#worker.on('message', ([id, error, value]: Answer) => {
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
  async *stream<Method extends StreamMethod>(method: Method): AsyncGenerator<ItemOf<Method>> {
    const number = ++this.#lastId;
    const ask = (): Promise<IteratorResult<ItemOf<Method>>> => {
      const asked = this.#send('next', [number, method]) as Promise<IteratorResult<ItemOf<Method>>>;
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
      await this.#send('return', [number]).catch(() => {});
    }
  }

  async terminate(): Promise<void> {
    await this.#worker.terminate();
  }

  #send(method: Call[1], args: unknown[]): Promise<unknown> {
    if (this.#ended) return Promise.reject(this.#ended);
    const id = ++this.#lastId;
    this.#worker.postMessage([id, method, ...args] satisfies Call);
    return this.#answerTo(id);
  }

  #answerTo(id: number): Promise<unknown> {
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  #end(reason: string): void {
    this.#ended ??= new Error(reason);
    for (const waiting of this.#waiting.values()) waiting.reject(this.#ended);
    this.#waiting.clear();
  }
}
