import { setMaxListeners } from 'node:events';
import type { CancelTimer, Clock } from '../platform/clock.js';

export interface Deferred<Value> {
  promise: Promise<Value>;
  resolve(value: Value): void;
  reject(error: unknown): void;
}

export function deferred<Value = void>(): Deferred<Value> {
  let settlers!: Omit<Deferred<Value>, 'promise'>;
  const promise = new Promise<Value>((resolve, reject) => (settlers = { resolve, reject }));
  return { promise, ...settlers };
}

/** Never settles. A closing cell parks its unfinished work here, so that none of it counts as failed. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

/** Resolves to the promise's value, or to undefined when the time is up. */
export function within<Value>(clock: Clock, limitMs: number, promise: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(limitMs, () => resolve(undefined));
    promise.then(resolve, reject).finally(cancel).catch(reject);
  });
}

/** Calls back when the signal aborts, or now if it has. Returns a way to stop listening. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  if (signal.aborted) callback();
  else signal.addEventListener('abort', callback, { once: true });
  return () => signal.removeEventListener('abort', callback);
}

/** Runs work under a controller that also aborts with `parent`. On Node 20, `AbortSignal.any` leaks for each use. */
export async function nested<Value>(
  parent: AbortSignal,
  work: (controller: AbortController) => Promise<Value>,
): Promise<Value> {
  const controller = manyListenerController();
  const unlink = onAbort(parent, () => controller.abort(parent.reason));
  try {
    return await work(controller);
  } finally {
    unlink();
  }
}

/** Runs work that the closing of the cell aborts too. It then never settles: the cell's next run does the work again. */
export async function unlessClosed<Value>(
  closing: AbortSignal,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  if (closing.aborted) return never();
  const underWay = nested(signal, (both) => work(both.signal).finally(onAbort(closing, () => both.abort())));
  await Promise.allSettled([underWay]);
  return closing.aborted ? never() : underWay;
}

export function manyListenerController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** A clock whose timers all end with `close`. */
export function closableClock(clock: Clock): Clock & { close(): void } {
  const timers = new Set<CancelTimer>();
  let closed = false;
  return {
    nowNs: () => clock.nowNs(),
    monotonicMs: () => clock.monotonicMs(),
    after(delayMs, callback) {
      if (closed) return () => {};
      const cancel = clock.after(delayMs, () => {
        timers.delete(cancel);
        callback();
      });
      timers.add(cancel);
      return () => {
        timers.delete(cancel);
        cancel();
      };
    },
    close() {
      closed = true;
      for (const cancel of timers) cancel();
    },
  };
}
