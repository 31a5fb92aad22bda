import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../platform/errors.js';
import type { Store } from '../store.js';
import type { Database } from './database.js';
import type { Answer, Call } from './worker.js';

export async function openSqliteStore(path: string): Promise<Store> {
  const worker = new Worker(createRequire(import.meta.url).resolve('#sqlite-worker'), {
    workerData: path,
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
  });
  const waiting: ((answer: Answer) => void)[] = [];
  let ended: string | undefined;
  const end = (reason: string): void => {
    ended ??= reason;
    for (const settle of waiting.splice(0)) settle({ error: ended });
  };
  worker.on('message', (answer: Answer) => waiting.shift()?.(answer));
  worker.on('error', (error) => end(messageOf(error))).on('exit', () => end('the database is closed'));

  const nextAnswer = (): Promise<unknown> =>
    new Promise((resolve, reject) => {
      if (ended) return reject(new Error(ended));
      waiting.push((answer) => ('error' in answer ? reject(new Error(answer.error)) : resolve(answer.value)));
    });

  function call<Method extends keyof Database>(
    method: Method,
    ...args: Parameters<Database[Method]>
  ): Promise<ReturnType<Database[Method]>> {
    worker.postMessage([method, ...args] satisfies Call);
    return nextAnswer() as Promise<ReturnType<Database[Method]>>;
  }

  try {
    await nextAnswer();
  } catch (cause) {
    await worker.terminate();
    const locked = messageOf(cause).includes('database is locked');
    const why = locked ? 'another skep is using it. Stop that one, or choose another --data-dir.' : messageOf(cause);
    throw new Error(`cannot open ${path}: ${why}`, { cause });
  }

  return {
    // Calls are answered in order, so no earlier commit can land after this has begun.
    async *load() {
      for (let page = await call('page', 0); page.rows.length > 0;) {
        const next = call('page', page.cursor);
        next.catch(() => {});
        yield page.rows;
        page = await next;
      }
    },
    commit: (writes) => call('commit', writes),
    settle: async (name, make) => (await call('settle', name)) ?? (await call('settle', name, await make()))!,
    blobs: {
      putChunk: (name, index, bytes) => call('putChunk', name, index, bytes),
      getChunk: (name, index) => call('getChunk', name, index),
      remove: (name) => call('removeBlob', name),
      names: () => call('blobNames'),
    },
    async close() {
      // Everything acknowledged is already durable; a last checkpoint that fails loses nothing.
      await call('close').catch(() => {});
      await worker.terminate();
    },
  };
}
