import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, expect, test } from 'vitest';
import { encode } from '../../src/model/index.js';
import { anLrp } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';
import { sharedPostgres } from '../support/postgres.js';
import { clientOf, healthOf, onPostgres, runWorkload, writeLoad } from './servers.js';

const postgres = sharedPostgres(afterAll);

async function pair(context) {
  const box = sandbox();
  const cluster = await onPostgres(box, await postgres(context));
  const [leader, standby] = [await cluster.server('a'), await cluster.server('b')];
  return { leader, standby, workload: await runWorkload(box, leader, standby) };
}

async function progress({ acknowledged }) {
  const before = acknowledged.length;
  await expect.poll(() => acknowledged.length).toBeGreaterThan(before + 100);
}

/** Resolves when the request is in the server's socket, with the promise of its status. */
async function post({ url }, path, body) {
  const sent = request(`${url}${path}`, { method: 'POST', headers: { 'content-type': 'application/x-protobuf' } });
  const status = once(sent, 'response').then(([response]) => response.resume().statusCode);
  await once(sent.end(body), 'finish');
  return { status };
}

test('kill -9 of the leader under load loses no acknowledged write and restarts no workload', async (context) => {
  const { leader, standby, workload } = await pair(context);
  expect([await healthOf(leader), await healthOf(standby)]).toEqual([200, 503]);
  const load = writeLoad(standby, leader);
  await progress(load);
  await leader.stop('SIGKILL');
  const killedAtMs = performance.now();
  await expect.poll(() => healthOf(standby)).toBe(200);
  await context.annotate(`the standby served after ${Math.round(performance.now() - killedAtMs)} ms`);
  await progress(load);
  await workload.expectUndisturbed();

  const returned = await leader.restart();
  expect([returned.output.stdout, await healthOf(returned)]).toEqual([expect.stringContaining('standby'), 503]);
  expect(await standby.stop()).toMatchObject({ code: 0 });
  await expect.poll(() => healthOf(returned)).toBe(200);
  await progress(load);
  expect(await load.lost()).toEqual([]);
  await workload.expectUndisturbed();
});

test('a leader frozen past its lease commits nothing and serves no stale read', async (context) => {
  const { leader, standby, workload } = await pair(context);
  await clientOf(leader).upsertDomain('before', 0);
  const load = writeLoad(leader, standby);
  await progress(load);
  leader.child.kill('SIGSTOP');
  await expect.poll(() => healthOf(standby)).toBe(200);
  await clientOf(standby).upsertDomain('newer', 0);

  const waiting = [
    await post(leader, '/v1/domains/list'),
    await post(leader, '/v1/domains/upsert', encode('UpsertDomainRequest', { domain: 'stale' })),
  ];
  leader.child.kill('SIGCONT');
  expect(await Promise.all(waiting.map(({ status }) => status))).toEqual([503, 503]);
  await progress(load);
  expect(await load.lost()).toEqual([]);

  // Only a reload shows what the database holds.
  await standby.stop();
  await expect.poll(() => healthOf(leader)).toBe(200);
  expect((await clientOf(leader).domains()).toSorted()).toEqual(['before', 'newer']);
  expect(await load.lost()).toEqual([]);
  await workload.expectUndisturbed();
});

test('while PostgreSQL is down calls fail clearly and streams end, and the server recovers unaided', async (context) => {
  const database = await postgres(context);
  const box = sandbox();
  const server = await (await onPostgres(box, database)).server('a');
  const workload = await runWorkload(box, server);
  const client = clientOf(server);
  const stream = await fetch(`${server.url}/v1/events/tasks.r1`, { method: 'POST' });
  const streamEnded = stream.text().catch(() => {});
  const load = writeLoad(server);
  await progress(load);

  await database.stop();
  await expect(client.desireLrp(anLrp('during'))).rejects.toThrow();
  await streamEnded;
  const refusal = async () => (await fetch(`${server.url}/api/v1/cells`)).text();
  await expect.poll(refusal).toMatch(/cannot use its store: PostgreSQL: connection refused/);

  await database.start();
  await progress(load);
  expect(await load.lost()).toEqual([]);
  await workload.expectUndisturbed();
});
