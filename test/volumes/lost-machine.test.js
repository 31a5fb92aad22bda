// What `skep machines remove` refuses. test/rehearsal has its restores.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply, statusOf } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';
import { dataOf, jsonOf, must } from './support.js';

test('a machine is removed only when it is gone, and its data is given up only on request', async () => {
  const box = sandbox();
  const server = await secureServer(box, ['--lost-after', '3s']);
  const first = await joinedCell(box, server, 'a');
  const token = (await must(box, 'token', 'create', '--role', 'router')).match(/skep1\.\S+/)[0];
  const flags = ['--server', server.url, '--join-token', token, '--listen', '127.0.0.1:0', '--data-dir', 'router'];
  const router = await box.daemon(['router', ...flags]);
  const db = { command: 'exec sleep 600', volumes: { data: 'data' } };
  expect((await apply(box, { services: { db } })).code).toBe(0);
  await joinedCell(box, server, 'b');
  const refusal = async (cell) => (await box.skep(['machines', 'remove', cell])).stderr;
  const cells = async () => (await jsonOf(box, 'cells')).map(({ id, status }) => `${id} ${status}`);
  expect([await refusal('a'), await refusal('c')].join()).toMatch(/a is connected.*--move-volumes[^]*no cell c/);

  await Promise.all([first.stop('SIGKILL'), router.stop('SIGKILL')]);
  await expect.poll(cells).toEqual(['a lost', 'b ready']);
  expect(await refusal('a')).toMatch(/shop\/db cannot be restored: .*backup.repository.*\n.*--start-empty/);
  expect(await cells()).toEqual(['a lost', 'b ready']);

  expect(await must(box, 'machines', 'remove', 'a', '--start-empty')).toContain('shop/db starts with empty volumes');
  expect(await cells()).toEqual(['b ready']);
  // Whoever gets that machine's disk must not be sent the routes' private keys.
  const revoked = (await jsonOf(box, 'credentials', 'list')).filter(({ status }) => status === 'revoked');
  expect(revoked.map(({ role }) => role).sort()).toEqual(['cell', 'router']);
  await expect.poll(async () => (await statusOf(box)).state).toBe('healthy');
});

test('a copy that a move has left on another cell is offered, and brings the data back', async () => {
  const box = sandbox();
  const server = await secureServer(box, ['--lost-after', '3s']);
  await joinedCell(box, server, 'a');
  const db = { command: 'exec sleep 600', volumes: { data: 'data' } };
  expect((await apply(box, { services: { db } })).code).toBe(0);
  const rows = join(dataOf(box, 'a', 'shop-db-data'), 'rows');
  writeFileSync(rows, 'precious');
  const second = await joinedCell(box, server, 'b');
  await must(box, 'volume', 'move', 'shop/db', 'b');
  await second.stop('SIGKILL');
  await expect.poll(() => must(box, 'volume', 'list')).toContain('set aside');
  await expect.poll(() => must(box, 'cells')).toContain('lost');

  const { code, stderr } = await box.skep(['machines', 'remove', 'b']);
  const [, advice] = /cell a has a copy .*`skep (volume revert .*)`/.exec(stderr) ?? [];
  expect([code, advice], stderr).toEqual([1, expect.any(String)]);
  await must(box, ...advice.split(' '));
  expect(await must(box, 'machines', 'remove', 'b')).toContain('Removed the cell b');
  expect(readFileSync(rows, 'utf8')).toBe('precious');
});
