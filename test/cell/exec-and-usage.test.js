import { expect, test } from 'vitest';
import { apply, statusOf } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { checkExec } from './exec-checks.js';
import { IS_ROOT } from './support.js';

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
  expect((await box.skep(['status', 'shop'])).stdout).toMatch(/web\/0 .* \d+% +[\d.]+ [kM]B/);
});
