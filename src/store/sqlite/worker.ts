// Answers the calls of sqlite-store.ts, one at a time and in order. Its first answer says whether the file opened.
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../platform/errors.js';
import { Database } from './database.js';

export type Call = [method: keyof Database, ...args: unknown[]];
export type Answer = { value: unknown } | { error: string };

function answer(work: () => unknown): void {
  try {
    parentPort!.postMessage({ value: work() } satisfies Answer);
  } catch (error) {
    parentPort!.postMessage({ error: messageOf(error) } satisfies Answer);
  }
}

answer(() => {
  const database = new Database(workerData as string);
  parentPort!.on('message', ([method, ...args]: Call) =>
    answer(() => (database[method] as (...args: unknown[]) => unknown).apply(database, args)),
  );
});
