import { expect, test } from 'vitest';
import { UsageMeter } from '../../src/cell/usage-meter.js';
import { apply, statusOf } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { checkExec } from './exec-checks.js';
import { IS_ROOT } from './support.js';

test('the history has a rate for each 10 s of the last 30 minutes', async () => {
  let [ms, tick] = [0, undefined];
  const clock = { nowNs: () => BigInt(ms) * 1_000_000n, monotonicMs: () => ms, after: (_, next) => (tick = next) };
  // Half a core, until it goes idle 20 s before the end.
  const usage = async () => ({ cpuSeconds: Math.min(ms, 1_980_000) / 2000, memoryBytes: ms });
  const meter = new UsageMeter(new Map([['a', { sandbox: { usage }, memoryMb: 0, startedAtMs: 0 }]]), clock);
  while (ms < 2_000_000) {
    ms += 10_000;
    await new Promise((resolve) => (tick(), setImmediate(resolve)));
  }
  const [{ now, history }, ...others] = await meter.measure({ ids: ['a', 'gone'], history: true });
  expect([now, others]).toEqual([{ timeMs: 2_000_000, cpu: 0, memoryBytes: 2_000_000 }, []]);
  expect([history.length, history[0].timeMs]).toEqual([180, 210_000]);
  expect(history.slice(-3).map(({ cpu }) => cpu)).toEqual([0.5, 0, 0]);
});

test('exec and usage work on a host stack', async () => {
  const box = sandbox();
  await box.dev(...(IS_ROOT ? ['--run-as', 'nobody'] : []));
  const web = { command: 'echo here >marker; exec sleep 600', env: { WORD: 'hello' }, instances: 2, memory: '64MB' };
  expect((await apply(box, { services: { web } })).code).toBe(0);
  await checkExec(box);

  const { usage } = await statusOf(box);
  expect(usage.map(({ index }) => index).sort()).toEqual([0, 1]);
  expect(usage[0]).toMatchObject({ service: 'web', memoryLimitBytes: 64 * 2 ** 20 });
  expect(usage[0].now.memoryBytes).toBeGreaterThan(100_000);
  expect((await box.skep(['status', 'shop'])).stdout).toMatch(/web\/0 .* \d+% +[\d.]+[KM]B/);
});
