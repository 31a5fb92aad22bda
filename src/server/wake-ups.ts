// Streams that follow the state. Each looks again when it is woken, so nothing queues for a slow reader.
import type { Change } from '../core/decision.js';
import type { Engine } from './engine/engine.js';

/** Calls `wake` whenever there may be news, until the function that it returns is called. */
export type Subscribe = (wake: () => void) => () => void;

/** The commits that hold a change of interest. */
export function commitsWith(engine: Engine, matters: (change: Change) => boolean): Subscribe {
  return (wake) =>
    engine.listen({ committed: (applied) => applied.some(({ changes }) => changes.some(matters)) && wake() });
}

/** What `read` gives now, and after each wake-up until the signal aborts. Wake-ups that a slow reader missed count as one. */
export async function* readOnWake<Value>(
  signal: AbortSignal,
  sources: readonly Subscribe[],
  read: () => Promise<Value>,
): AsyncGenerator<Value> {
  let resolve = (): void => {};
  const wake = (): void => resolve();
  const stops = sources.map((subscribe) => subscribe(wake));
  signal.addEventListener('abort', wake);
  try {
    while (!signal.aborted) {
      const woken = new Promise<void>((next) => (resolve = next));
      yield await read();
      await woken;
    }
  } finally {
    signal.removeEventListener('abort', wake);
    for (const stop of stops) stop();
  }
}
