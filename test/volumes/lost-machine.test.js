// What `skep machines remove` refuses. test/rehearsal has its restores.
import { expect, test } from 'vitest';
import { apply, statusOf } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';
import { jsonOf, must } from './support.js';

test('a machine is removed only when it is gone, and its data is given up only on request', async () => {
  const box = sandbox();
  const server = await secureServer(box, ['--lost-after', '3s']);
  const first = await joinedCell(box, server, 'a');
  const db = { command: 'exec sleep 600', volumes: { data: 'data' } };
  expect((await apply(box, { services: { db } })).code).toBe(0);
  await joinedCell(box, server, 'b');
  const refusal = async (cell) => (await box.skep(['machines', 'remove', cell])).stderr;
  const cells = async () => (await jsonOf(box, 'cells')).map(({ id, status }) => `${id} ${status}`);
  expect([await refusal('a'), await refusal('c')].join()).toMatch(/a is connected.*--move-volumes[^]*no cell c/);

  await first.stop('SIGKILL');
  await expect.poll(cells).toEqual(['a lost', 'b ready']);
  expect(await refusal('a')).toMatch(/shop\/db cannot be restored: .*backup.repository.*\n.*--start-empty/);
  expect(await cells()).toEqual(['a lost', 'b ready']);

  expect(await must(box, 'machines', 'remove', 'a', '--start-empty')).toContain('shop/db starts with empty volumes');
  expect(await cells()).toEqual(['b ready']);
  await expect.poll(async () => (await statusOf(box)).state).toBe('healthy');
});
