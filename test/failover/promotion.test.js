// PostgreSQL fails over under a running cluster, with real streaming replicas.
import net from 'node:net';
import { expect, test } from 'vitest';
import { serve } from '../router/support.js';
import { anLrp } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';
import { ownPostgres, query, writeKeyFile } from '../support/postgres.js';
import { clientOf, healthOf, runWorkload, writeLoad } from './servers.js';

const serverOn = (box, hosts, name = 'server') =>
  box.server('--database', `postgres://skep@${hosts}/postgres`, '--encryption-key-file', box.key, '--data-dir', name);

async function setUp(context) {
  const primary = await ownPostgres(context);
  const replica = await ownPostgres(context, { replicaOf: primary });
  const box = sandbox();
  return { box: { ...box, key: writeKeyFile(box.folder) }, primary, replica };
}

async function configure(postgres, setting) {
  await query(postgres.urlOf('postgres'), `ALTER SYSTEM SET ${setting}`);
  await query(postgres.urlOf('postgres'), 'SELECT pg_reload_conf()');
}

/** One address, as a host gives it, that can be made to lead elsewhere. */
async function addressOf(target) {
  const sockets = new Set();
  const port = await serve(
    net.createServer((near) => {
      const far = net.connect(target.port, '127.0.0.1').on('error', () => near.destroy());
      sockets.add(near.on('close', () => far.destroy()));
      near.pipe(far).pipe(near);
    }),
  );
  return {
    host: `127.0.0.1:${port}`,
    /** As a name in DNS does, for new connections only. */
    pointAt: (other) => (target = other),
    switchTo(other) {
      target = other;
      for (const socket of sockets) socket.destroy();
    },
  };
}

async function progress({ acknowledged }) {
  const before = acknowledged.length;
  await expect.poll(() => acknowledged.length).toBeGreaterThan(before + 50);
}

const answerOf = async ({ url }) => (await fetch(`${url}/api/v1/cells`)).text();

test('with both hosts in the URL, a promotion under load loses no acknowledged write', async (context) => {
  const { box, primary, replica } = await setUp(context);
  await configure(primary, "synchronous_standby_names = '*'");
  const replicas = () => query(primary.urlOf('postgres'), 'SELECT sync_state FROM pg_stat_replication');
  await expect.poll(replicas).toEqual([{ sync_state: 'sync' }]);
  const hosts = `127.0.0.1:${replica.port},127.0.0.1:${primary.port}`;
  const servers = [await serverOn(box, hosts, 'a'), await serverOn(box, hosts, 'b')];
  const workload = await runWorkload(box, ...servers);
  const load = writeLoad(...servers);
  await progress(load);

  await primary.stop();
  await expect.poll(() => answerOf(servers[0])).toMatch(/read-only replica/);
  await replica.promote();
  await progress(load);
  expect(await load.lost()).toEqual([]);
  expect((await Promise.all(servers.map(healthOf))).sort()).toEqual([200, 503]);
  await workload.expectUndisturbed();
});

test('a server recovers after its address has led to a replica, and after its database took no writes', async (context) => {
  const { box, primary, replica } = await setUp(context);
  const address = await addressOf(primary);
  const server = await serverOn(box, address.host);
  const workload = await runWorkload(box, server);
  const load = writeLoad(server);

  address.switchTo(replica);
  await expect.poll(() => answerOf(server)).toMatch(/cannot use its store.*read-only replica/);
  address.pointAt(primary);
  await progress(load);

  await configure(primary, 'default_transaction_read_only = on');
  await expect.poll(() => answerOf(server)).toMatch(/cannot use its store.*takes no writes/);
  await configure(primary, 'default_transaction_read_only = off');
  await progress(load);
  expect(await load.lost()).toEqual([]);
  await workload.expectUndisturbed();
});

test('after a switch to a replica that was behind, the leader does not write on from what only it knows', async (context) => {
  const { box, primary, replica } = await setUp(context);
  const address = await addressOf(primary);
  const server = await serverOn(box, address.host);
  const client = clientOf(server);
  await client.upsertDomain('replicated', 0);
  const domainsIn = () => query(replica.urlOf('postgres'), "SELECT FROM skep_records WHERE kind = 'domain'");
  await expect.poll(domainsIn).toHaveLength(1);
  await replica.promote();
  await box.cell(server, 'cell');
  await client.desireLrp(anLrp('unreplicated'));
  await expect.poll(() => client.actualLrps()).toMatchObject([{ state: 'RUNNING' }]);

  // Within one lease, and with the leader's epoch on both sides.
  address.switchTo(replica);
  await expect.poll(async () => JSON.parse(await answerOf(server)).held).toBe(true);
  expect([await client.domains(), await client.desiredLrps()]).toEqual([['replicated'], []]);
});
