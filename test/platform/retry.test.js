import { expect, test } from 'vitest';
import { BackOff, keepTrying, retry } from '../../src/platform/retry.js';

const pauses = { firstMs: 100, longestMs: 400 };

/** Each timer fires at once, and moves the time on. */
function hastyClock() {
  const clock = {
    ms: 0,
    waits: [],
    monotonicMs: () => clock.ms,
    after(delayMs, callback) {
      clock.waits.push(delayMs);
      clock.ms += delayMs;
      queueMicrotask(callback);
      return () => {};
    },
  };
  return clock;
}

test.each([
  [0, [100, 200, 400, 400, 100]],
  [1, [50, 100, 200, 200, 50]],
])('pauses double up to the longest, and begin again after a reset (jitter %i)', (jitter, want) => {
  const backOff = new BackOff(pauses, () => jitter);
  const got = [1, 2, 3, 4].map(() => backOff.nextMs());
  backOff.reset();
  expect([...got, backOff.nextMs()]).toEqual(want);
});

test('retry gives the first result, or the error that it is told not to retry', async () => {
  const failing = (times) => {
    let calls = 0;
    return async () => (++calls > times ? calls : Promise.reject(new Error(`failure ${calls}`)));
  };
  const options = { clock: hastyClock(), pauses, shouldRetry: (_, { attempts }) => attempts < 3 };
  expect(await retry(failing(2), options)).toBe(3);
  await expect(retry(failing(9), options)).rejects.toThrow('failure 3');
  const patience = { ...options, clock: hastyClock(), shouldRetry: (_, { pausedMs }) => pausedMs < 5000 };
  await expect(retry(failing(99), patience)).rejects.toThrow('failure');
  expect(patience.clock.ms).toSatisfy((ms) => ms >= 5000 && ms < 5400);
});

test('an abort ends the pause of a retry', async () => {
  const aborter = new AbortController();
  const shouldRetry = () => (setImmediate(() => aborter.abort('enough')), true);
  const options = { signal: aborter.signal, pauses: { firstMs: 1e6, longestMs: 1e6 }, shouldRetry };
  await expect(retry(() => Promise.reject(new Error('down')), options)).rejects.toBe('enough');
});

test('keepTrying pauses briefly again after an attempt that lasted', async () => {
  const [clock, aborter, lengths] = [hastyClock(), new AbortController(), [0, 0, 0, 1000]];
  async function attempt() {
    if (lengths.length === 0) return aborter.abort();
    clock.ms += lengths.shift();
    throw new Error('down');
  }
  await keepTrying(attempt, { clock, signal: aborter.signal, pauses, failed() {} });
  expect(clock.waits.map((ms) => ms > 100)).toEqual([false, true, true, false]);
});
