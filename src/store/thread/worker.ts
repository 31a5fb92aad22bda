// The store's thread. Syncs, encryption and the database driver run here, so that none of them holds up the server.
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../platform/errors.js';
import { EncryptedStore, type StoreOptions } from '../encrypted-store.js';

/** `next` and `return` name a stream by a number that the caller chose; `next` starts it if need be. */
export type Call = [id: number, method: keyof EncryptedStore | 'next' | 'return', ...args: unknown[]];
/** The answer with id 0 says whether the store opened. */
export type Answer = [id: number, error: string | undefined, value?: unknown];
export type StreamMethod = 'load' | 'catchUp' | 'backup' | 'rotateKey';

const port = parentPort!;
const streams = new Map<number, AsyncGenerator<unknown>>();

async function answer(id: number, work: () => Promise<unknown> | undefined): Promise<void> {
  try {
    port.postMessage([id, undefined, await work()] satisfies Answer);
  } catch (error) {
    port.postMessage([id, messageOf(error)] satisfies Answer);
  }
}

function perform(store: EncryptedStore, [, method, ...args]: Call): Promise<unknown> | undefined {
  if (method !== 'next' && method !== 'return') {
    return (store[method] as (...args: unknown[]) => Promise<unknown>).apply(store, args);
  }
  const [number, source, ...rest] = args as [number, StreamMethod, ...unknown[]];
  const stream = streams.get(number);
  if (method === 'return') {
    streams.delete(number);
    return stream?.return(undefined);
  }
  if (!stream)
    streams.set(number, (store[source] as (...args: unknown[]) => AsyncGenerator<unknown>).apply(store, rest));
  return streams.get(number)!.next();
}

await answer(0, async () => {
  const store = await EncryptedStore.open(workerData as StoreOptions);
  port.on('message', (call: Call) => void answer(call[0], () => perform(store, call)));
});
