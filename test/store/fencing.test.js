import { readFileSync } from 'node:fs';
import pg from 'pg';
import { expect, test } from 'vitest';
import { keyLine, query, writeKeyFile } from '../support/postgres.js';
import { collect, databases, lead, rowsIn } from './stores.js';

const database = databases();
const row = (value) => [{ kind: 'task', key: 'a', value }];

async function openTransaction(url, statement, context) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  context.onTestFinished(() => client.end());
  await client.query(`BEGIN; ${statement}`);
  return client;
}

test('only the server that took the lease last can write or renew', async (context) => {
  const place = await database('postgres', context);
  const [first, second] = await Promise.all([place.open(), place.open()]);
  await expect(first.commit(row('early'))).rejects.toThrow(/not the leader/);
  await (await lead(first)).commit(row('first'));
  await first.blobs.putChunk('blob', 0, Buffer.from('x'));
  await lead(second);
  await expect(first.commit(row('late'))).rejects.toThrow(/not the leader/);
  await expect(first.commit(row(undefined))).rejects.toThrow(/not the leader/);
  await expect(first.blobs.remove('blob')).rejects.toThrow(/not the leader/);
  await first.election.release();
  expect([await first.election.renew(3000), await second.election.renew(3000)]).toEqual([false, true]);
  expect([await rowsIn(second), await second.blobs.names()]).toEqual([{ 'task a': 'first' }, ['blob']]);
});

test('of those who saw one beat, one takes the lease, and none once it has been renewed', async (context) => {
  const place = await database('postgres', context);
  const elections = (await Promise.all([place.open(), place.open(), place.open()])).map(({ election }) => election);
  const { beat } = await elections[0].look();
  const taken = await Promise.all(elections.map((election) => election.take(beat, 3000)));
  expect(taken.toSorted()).toEqual([false, false, true]);
  const [leader, standby] = [elections[taken.indexOf(true)], elections[taken.indexOf(false)]];
  const seen = await standby.look();
  expect(seen).toMatchObject({ isFree: false, durationMs: 3000 });
  await leader.renew(3000);
  expect(await standby.take(seen.beat, 3000)).toBe(false);
  await leader.release();
  expect(await standby.look()).toMatchObject({ isFree: true });
});

test('a standby sees whether the leader is connected, and how long its last renewal holds', async (context) => {
  const place = await database('postgres', context);
  const [leader, { election }] = [await place.lead(), await place.open()];
  await leader.election.renew(1000);
  expect([await election.isHolderConnected(), (await election.look()).durationMs]).toEqual([true, 1000]);
  await leader.close();
  await expect.poll(() => election.isHolderConnected()).toBe(false);
});

test('a commit that meets a takeover under way does not land', async (context) => {
  const place = await database('postgres', context);
  const { url } = place.location;
  const store = await place.lead();
  const takeover = await openTransaction(url, 'UPDATE skep_fence SET epoch = epoch + 1', context);
  const outcome = store.commit(row('late')).catch((error) => error.message);
  await expect.poll(() => query(url, 'SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1);
  await takeover.query('COMMIT');
  expect(await outcome).toMatch(/not the leader/);
  expect(await rowsIn(store)).toEqual({});
});

test('a leader that froze inside its commit cannot keep the lock', async (context) => {
  const place = await database('postgres', context);
  const { election } = await place.open();
  const frozen = await openTransaction(place.location.url, 'SELECT FROM skep_fence FOR SHARE', context);
  await expect.poll(async () => election.take((await election.look()).beat, 3000)).toBe(true);
  await expect(frozen.query('COMMIT')).rejects.toThrow();
});

test('the leader hears the name of a standby', async (context) => {
  const place = await database('postgres', context);
  const [leader, standby] = [await place.open(), await place.open()];
  standby.roster.introduce('b at https://127.0.0.2:8889');
  await Promise.all([leader.election.look(), standby.election.look()]);
  expect(await leader.roster.standbys()).toEqual(['b at https://127.0.0.2:8889']);
});

test('a server that takes the lease is no standby, or it would seem alive just after its death', async (context) => {
  const place = await database('postgres', context);
  const [{ election }, other] = [await place.open(), await place.open()];
  const { beat } = await election.look();
  expect(await election.take(String(BigInt(beat) + 1n), 3000)).toBe(false);
  expect(await other.roster.standbys()).toHaveLength(1);
  expect(await election.take(beat, 3000)).toBe(true);
  expect(await other.roster.standbys()).toEqual([]);
});

test('a key is not rotated until the standbys have the new one', async (context) => {
  const place = await database('postgres', context);
  const oldLine = readFileSync(place.keyPath, 'utf8');
  const leader = await place.lead();
  await leader.commit(row('kept'));
  const standby = await place.open({ path: writeKeyFile(place.folder, oldLine, 'standby.key'), isOwn: false });
  await standby.election.look();
  const looking = setInterval(() => standby.election.look().catch(() => {}), 200);
  context.onTestFinished(() => clearInterval(looking));
  const lines = keyLine('two') + oldLine;
  writeKeyFile(place.folder, lines);
  await expect(collect(leader.rotateKey())).rejects.toThrow(/the standby on .* lacks the key "two"/);
  writeKeyFile(place.folder, lines, 'standby.key');
  expect((await collect(leader.rotateKey())).at(-1)).toMatchObject({ key: 'two', reencrypted: 1 });
  expect(await rowsIn(await lead(standby))).toEqual({ 'task a': 'kept' });
});

test('a standby does not stand for a schema that has moved on', async (context) => {
  const place = await database('postgres', context);
  const { election } = await place.open();
  await query(place.location.url, 'UPDATE skep_schema SET version = 99');
  await expect(election.look()).rejects.toThrow(/a newer skep wrote it \(schema 99/);
  await expect(place.open()).rejects.toThrow(/a newer skep wrote it \(schema 99/);
});
