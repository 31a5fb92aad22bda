// A standby that follows the log of changes must end up with the state that a cold load gives, whatever it missed.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import pg from 'pg';
import { expect, test, vi } from 'vitest';
import { restoreRow, rowsOf } from '../../src/core/state/rows.js';
import { State } from '../../src/core/state/state.js';
import { StateLoader } from '../../src/server/engine/state-loader.js';
import { checkBackup, cipherFor, restoreBackup } from '../../src/store/backup/restore.js';
import { openRestoreTarget } from '../../src/store/location.js';
import { PostgresBackend } from '../../src/store/postgres/backend.js';
import { perform, steps } from '../support/commands.js';
import { keyLine, query, writeKeyFile } from '../support/postgres.js';
import { World } from '../support/world.js';
import { collect, databases, lead } from './stores.js';

const database = databases();
const TABLES = ['skep_records', 'skep_changes', 'skep_lease', 'skep_fence'];
const row = (key, value) => ({ kind: 'note', key, value });

function contentOf(state, kinds) {
  const bytesOf = (records) => new Map([...records].map(([key, { bytes }]) => [key, bytes]));
  return {
    desired: state.desired,
    processes: state.processes,
    tasks: bytesOf(state.tasks),
    ledgers: ['a', 'b', 'c'].map((cellId) => state.ledger(cellId)),
    documents: [...kinds].map((kind) => state.documents(kind)),
  };
}

/** A loader whose passes the test runs one by one. `cutShort` makes the next one fail after its first page. */
function follower(store, counts) {
  const standby = { cutShort: false };
  let [wake, asleep] = [undefined, undefined];
  const clock = { after: (_, callback) => ((wake = callback), asleep(), () => {}) };
  async function* catchUp(since, role) {
    for await (const page of store.catchUp(since, role)) {
      if (role === 'leader' && page.startsOver) counts.cold++;
      yield page;
      if (standby.cutShort) throw new Error('the connection broke');
    }
  }
  const logger = { info() {}, warn() {}, error: ({ cause }) => counts.errors.push(cause) };
  const loader = new StateLoader({ store: { catchUp }, clock, logger }, new AbortController().signal);
  return {
    async follow({ cutShort = false } = {}) {
      standby.cutShort = cutShort;
      await new Promise((resolve) => ((asleep = resolve), wake ? wake() : loader.keepWarm()));
      standby.cutShort = false;
    },
    takeOver: () => lead(store).then(() => loader.load()),
  };
}

test('a warm state equals a cold load, whatever the standby missed', { timeout: 300_000 }, async (context) => {
  const place = await database('postgres', context);
  const [leader, store] = await Promise.all([place.open(), place.open()]);
  const client = new pg.Client(place.location.url);
  await client.connect();
  context.onTestFinished(() => client.end());
  const forEachTable = (statement) => client.query(TABLES.map(statement).join(';'));
  await forEachTable((table) => `CREATE TABLE saved_${table} AS TABLE ${table}`);
  const counts = { rounds: 0, cold: 0, errors: [] };
  const kinds = new Set();

  const EVENTS = {
    follow: (standby) => standby.follow(),
    failToFollow: (standby) => standby.follow({ cutShort: true }),
    restartLeader: () => lead(leader),
    trimLog: () =>
      client.query(`DELETE FROM skep_changes WHERE (epoch, number) <
        (SELECT epoch, number FROM skep_changes ORDER BY epoch DESC, number DESC OFFSET 2 LIMIT 1)`),
    dump: () => forEachTable((table) => `DELETE FROM saved_${table}; INSERT INTO saved_${table} TABLE ${table}`),
    // As when a replica that was behind is promoted. Epochs and numbers are then used a second time.
    async goBack() {
      await forEachTable((table) => `DELETE FROM ${table}; INSERT INTO ${table} TABLE saved_${table}`);
      await lead(leader);
    },
    async leadWithoutLog(standby) {
      await client.query(`UPDATE skep_lease SET epoch = epoch + 1; UPDATE skep_fence SET epoch = epoch + 1;
        DELETE FROM skep_records WHERE id IN (SELECT id FROM skep_records ORDER BY md5(id) LIMIT 2)`);
      if (counts.rounds % 2) await standby.follow();
      await lead(leader);
    },
  };
  const anEvent = fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom('follow', 'follow', 'restartLeader', 'failToFollow', 'dump') },
    { weight: 1, arbitrary: fc.constantFrom('trimLog', 'goBack', 'leadWithoutLog') },
  );

  async function round(commands, events) {
    const [world, standby] = [new World({ placement: true }), follower(store, counts)];
    await lead(leader);
    for (const event of ['follow', ...events]) {
      await EVENTS[event](standby);
      for (let commit = 0; commit < 2; commit++) {
        for (const step of commands.splice(0, 6)) perform(world, step);
        const changes = world.changes.splice(0);
        for (const { table } of changes) if (table) kinds.add(table.name);
        await leader.commit(changes.flatMap(rowsOf));
      }
    }
    const [warm, cold] = [await standby.takeOver(), new State()];
    for (const stored of (await collect(store.load())).flat()) restoreRow(cold, stored);
    expect(contentOf(warm, kinds)).toEqual(contentOf(cold, kinds));
    counts.rounds++;
  }
  const events = fc.array(anEvent, { minLength: 2, maxLength: 8 });
  const property = fc.asyncProperty(steps, events, (commands, list) => round([...commands], list));
  await fc.assert(property, { seed: 26, numRuns: Number(process.env.RUNS ?? 40), endOnFailure: true });
  expect(counts.errors).toEqual([]);
  // Both ways of taking over were tried.
  expect(counts.cold).toBeGreaterThan(counts.rounds / 10);
  expect(counts.cold).toBeLessThan(counts.rounds / 2);
});

async function caughtUp(store, since) {
  const pages = await collect(store.catchUp(since, 'standby'));
  return { ...pages[0], rows: pages.flatMap(({ rows }) => rows) };
}

test('a standby reads only what has changed, under any key', async (context) => {
  const place = await database('postgres', context);
  const [leader, standby] = [await place.lead(), await place.open()];
  const odd = ['x'.repeat(5000), 'nul \0 "quote" é', 'half \ud800'];
  await leader.commit([row('same', '1'), ...odd.map((key) => row(key, '1'))]);
  const { position } = await caughtUp(standby);
  const many = Array.from({ length: 2500 }, (_, number) => row(`n${number}`, '2'));
  await leader.commit([...odd.map((key) => row(key, undefined)), row('n0', 'earlier')]);
  await leader.commit(many);
  const removed = odd.map((key) => row(key.toWellFormed(), undefined));
  expect(await caughtUp(standby, position)).toMatchObject({ startsOver: false, rows: [...removed, ...many] });
});

test('a standby that was cut off during a restore starts over', async (context) => {
  const place = await database('postgres', context);
  const [leader, file] = [await place.lead(), join(place.folder, 'backup')];
  await leader.commit([row('a', 'old')]);
  writeFileSync(file, Buffer.concat(await collect(leader.backup())));
  await leader.commit([row('a', 'new')]);
  const { position } = await caughtUp(leader);
  await leader.close();
  const target = await vi.waitFor(() => openRestoreTarget(place.location), { timeout: 30_000 });
  await restoreBackup(file, cipherFor(await checkBackup(file), place.keyPath), target).finally(() => target.close());
  const after = await caughtUp(await place.lead(), position);
  expect([after.startsOver, after.rows[0]]).toEqual([true, row('a', 'old')]);
});

test('a standby with a new first key follows without making the others need it', async (context) => {
  const place = await database('postgres', context);
  const [old, newer] = [keyLine('one'), keyLine('two')];
  writeKeyFile(place.folder, old);
  const leader = await place.lead();
  await leader.commit([row('a', '1')]);
  const standby = await place.open({ path: writeKeyFile(place.folder, newer + old, 'standby.key'), isOwn: false });
  const { position } = await caughtUp(standby);
  await expect(leader.election.look()).resolves.toBeDefined();
  writeKeyFile(place.folder, newer + old);
  await collect(leader.rotateKey());
  await leader.commit([row('b', '2')]);
  expect(await caughtUp(standby, position)).toMatchObject({ startsOver: false, rows: [row('b', '2')] });
});

test('the leader keeps between one and two minutes of the log', async (context) => {
  const { url } = (await database('postgres', context)).location;
  const backend = await PostgresBackend.open(url);
  const [realNow, now] = [performance.now.bind(performance), vi.spyOn(performance, 'now')];
  context.onTestFinished(() => (now.mockRestore(), backend.close()));
  await backend.sharing.take('0', 3000);
  for (const seconds of [0, 35, 70, 105, 140]) {
    now.mockImplementation(() => realNow() + seconds * 1000);
    await backend.write('records', []);
    await backend.kinds('chunks');
  }
  expect(await query(url, 'SELECT number::int FROM skep_changes ORDER BY 1')).toEqual(
    [3, 4, 5].map((number) => ({ number })),
  );
});
