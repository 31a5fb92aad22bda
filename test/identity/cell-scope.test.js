import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { BbsClient } from '../../src/client/index.js';
import { sandbox } from '../support/cluster.js';
import { scriptedCell, secureServer, send, statusOf } from '../support/secure-cluster.js';

async function twoCells() {
  const server = await secureServer(sandbox());
  const [admin, done] = [new BbsClient(server.admin()), new AbortController()];
  onTestFinished(() => (done.abort(), admin.close()));
  const targets = { a: await server.identity('cell', 'a'), b: await server.identity('cell', 'b') };
  const link = (owner, id = owner) => scriptedCell(targets[owner], id, done.signal);
  return { server, admin, targets, link };
}

const ordersOf = (cell, kind) => cell.received.filter((message) => message.kind === kind);

test('a cell cannot connect under the name of another', async () => {
  const { link } = await twoCells();
  const impostor = link('b', 'a');
  await expect
    .poll(() => impostor.received[0])
    .toMatchObject({ kind: 'refused', reason: expect.stringContaining('the cell b, not of a') });
  expect(ordersOf(impostor, 'welcome')).toEqual([]);
});

test("a cell gets only its own work and artifacts, and cannot end another's task", async () => {
  const { server, admin, targets, link } = await twoCells();
  const [a, b] = [link('a'), link('b')];
  await expect.poll(() => [a, b].map((cell) => ordersOf(cell, 'welcome').length)).toEqual([1, 1]);
  const sha256 = createHash('sha256').update('source').digest('hex');
  const path = `/api/v1/artifacts/${sha256}`;
  expect(await send(server.admin(), 'PUT', path, { body: 'source' })).toMatchObject({ status: 200 });
  expect(await statusOf(targets.a, 'GET', path)).toBe(403);

  const action = { downloadAction: { from: `skep-artifact:${sha256}`, to: '.', user: 'me' } };
  await admin.desireTask({ taskGuid: 't', domain: 'd', taskDefinition: { rootFs: 'preloaded:a', action } });
  await expect.poll(() => ordersOf(a, 'run')).toHaveLength(1);
  expect(String((await send(targets.a, 'GET', path)).body)).toBe('source');
  expect(await statusOf(targets.b, 'GET', path)).toBe(403);

  const [{ id, subject }] = ordersOf(a, 'run');
  const outcome = { failed: true, reason: 'forged', retryable: false, stopped: false, result: '', lastLines: [] };
  b.send({ kind: 'report', report: { id, subject, state: 'completed', outcome } });
  await expect.poll(() => ordersOf(b, 'forget')).toHaveLength(1);
  expect(await admin.task('t')).toMatchObject({ cellId: 'a', failed: false, failureReason: '' });
  expect(ordersOf(b, 'run')).toEqual([]);
});
