// Set up before each system test. A poll that runs a command every 25 ms takes a whole core from what it waits for. So
// `expect.poll` also pauses in proportion to what its probe costs.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';

const PAUSE_PER_PROBE_TIME = 10;
const LONGEST_PAUSE_MS = 750;

function paced(probe) {
  let [beganMs, quickestMs] = [undefined, Infinity];
  return async () => {
    if (beganMs !== undefined) {
      // No wait grows by more than a quarter.
      const waitedMs = performance.now() - beganMs;
      await sleep(Math.min(PAUSE_PER_PROBE_TIME * quickestMs, waitedMs / 4, LONGEST_PAUSE_MS));
    }
    const nowMs = performance.now();
    beganMs ??= nowMs;
    try {
      return await probe();
    } finally {
      quickestMs = Math.min(quickestMs, performance.now() - nowMs);
    }
  };
}

const { poll } = expect;
expect.poll = (probe, options) => poll(paced(probe), options);
