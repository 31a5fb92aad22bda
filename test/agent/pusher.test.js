import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Pusher } from '../../src/agent/pusher.js';
import { sandbox } from '../support/cluster.js';
import { startManager } from './support/manager.js';

const logger = { info() {}, warn() {}, error() {} };

function manualClock() {
  const timers = new Set();
  let nowMs = 0;
  return {
    monotonicMs: () => nowMs,
    after(delayMs, callback) {
      const timer = { atMs: nowMs + delayMs, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    async pass(ms) {
      for (const endMs = nowMs + ms; nowMs < endMs;) {
        nowMs += 100;
        for (const timer of [...timers]) if (timer.atMs <= nowMs && timers.delete(timer)) timer.callback();
        await new Promise(setImmediate);
      }
    },
  };
}

async function setUp() {
  const managerSocketPath = join(sandbox().folder, 'manager.sock');
  const clock = manualClock();
  const pusher = new Pusher({ managerSocketPath, nodeName: 'a', clock, logger });
  onTestFinished(() => pusher.stop());
  const manager = await startManager(managerSocketPath, onTestFinished);
  const pushed = () => manager.configs.map(({ config }) => config.n);
  const pushedInTime = async () => (await clock.pass(1000), pushed());
  return { clock, pusher, manager, pushed, pushedInTime };
}

test('of edits in quick succession only the last is pushed, and one that is undone is not', async () => {
  const { clock, pusher, pushed, pushedInTime } = await setUp();
  for (const n of ['1', '2', '3']) {
    pusher.offerConfig({ n });
    await clock.pass(1900);
  }
  await clock.pass(100);
  await expect.poll(pushed).toEqual(['3']);
  pusher.offerConfig({ n: 'undone' });
  pusher.offerConfig({ n: '3' });
  await clock.pass(20_000);
  pusher.offerConfig({ n: '4' });
  await expect.poll(pushedInTime).toEqual(['3', '4']);
});

test('steady edits put a push off for 10 s at most', async () => {
  const { clock, pusher, pushed } = await setUp();
  for (let n = 1; n <= 10; n++) {
    pusher.offerConfig({ n: String(n) });
    await clock.pass(1000);
  }
  await expect.poll(pushed).toEqual(['10']);
});

test('a call that fails is made again, also with adjustments pending; an objection is not', async () => {
  const { clock, pusher, manager, pushed, pushedInTime } = await setUp();
  const answers = [];
  manager.replies.setConfig = () => {
    if (manager.configs.length === 1) throw new Error('not ready');
    return { error: 'bad policy' };
  };
  pusher.offerConfig({ n: '1' });
  pusher.offerAdjustments({ text: '{}', answered: (errors) => answers.push(errors) });
  await clock.pass(2000);
  await expect.poll(() => answers).toEqual([{}]);
  expect([pushed(), pusher.configFault]).toEqual([['1'], expect.stringMatching(/could not be pushed/)]);
  await expect.poll(async () => (await clock.pass(1000), pusher.configFault)).toMatch(/rejected.*bad policy/);
  await clock.pass(60_000);
  pusher.offerConfig({ n: '2' });
  await expect.poll(pushedInTime).toEqual(['1', '1', '2']);
  expect(manager.adjustments).toEqual([{}]);
});
