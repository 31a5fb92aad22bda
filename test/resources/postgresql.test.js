// The real postgresql provider, whose creation of a schema succeeds on one that exists.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { findPlugins, startProvider } from 'skep/plugin';
import { afterAll, expect, test } from 'vitest';
import { peer } from '../plugin/support.js';
import { query, sharedPostgres } from '../support/postgres.js';
import { appsOn, sharedServer } from './support.js';

const postgres = sharedPostgres(afterAll);
const server = sharedServer(afterAll, ['providers-services/plugins']);

async function setUp(context) {
  const [cluster, box] = await Promise.all([postgres(context), server(context)]);
  const url = await cluster.database();
  const database = new URL(url).pathname.slice(1);
  const settings = { host: '127.0.0.1', port: cluster.port, username: 'skep', database, sslmode: 'disable' };
  const sql = (text) => query(url, text);
  return {
    box,
    sql,
    settings,
    app: appsOn(box, { postgresql: { with: settings } }),
    schema: (name, more, attributes) => ({
      type: 'postgresql_schema',
      with: { name, database, drop_cascade: true, ...attributes },
      ...more,
    }),
    tables: async () =>
      (await sql("SELECT schemaname FROM pg_tables WHERE tablename = 'orders'")).map(({ schemaname }) => schemaname),
  };
}

test(
  'a schema keeps its tables through renames, a rollback and the removal of one of two apps',
  { timeout: 180_000 },
  async (context) => {
    const { box, sql, app, schema, tables } = await setUp(context);
    const [shop, reports] = [app('shop'), app('reports')];
    const using = (key) => ({ jobs: { show: { command: 'echo $ID', env: { ID: `\${{ resources.${key}.name }}` } } } });
    await shop.applies({ first: schema('sales') });
    await sql('CREATE TABLE sales.orders ()');

    const renamed = await shop.applies({ second: schema('sales') }, using('second'));
    expect(renamed).toContain('add "moved_from: first"');
    expect(renamed).toContain('first: forgotten; its object stays, since shop/second has it too');
    expect([await shop.states(), await tables()]).toEqual([{ second: 'ready' }, ['sales']]);

    const moved = await shop.apply({ third: schema('sales', { moved_from: 'second' }) }, using('third'), []);
    expect(moved).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/third \(move [^]*third: moved from second/),
    });
    expect((await box.skep(['plan', 'shop.json'])).stdout).toContain('Nothing would change');
    expect((await box.skep(['rollback', 'shop'])).code).toBe(0);
    expect((await box.skep(['run', 'shop/show'])).stdout).toBe('sales\n');

    await reports.applies({ data: schema('sales') });
    expect((await box.skep(['remove', 'shop', '--yes'])).stdout).toContain('since reports/data has it too');
    expect(await tables()).toEqual(['sales']);
    expect((await box.skep(['remove', 'reports', '--yes'])).stdout).toContain('data: deleted');
    expect(await tables()).toEqual([]);
  },
);

test('an imported schema is protected until the manifest says otherwise', async (context) => {
  const { box, sql, app, schema, tables } = await setUp(context);
  const bank = app('bank');
  await sql('CREATE SCHEMA money; CREATE TABLE money.orders ()');
  const id = `${schema().with.database}.money`;
  const refusal = async (resources) => {
    const { code, stderr } = await bank.apply(resources);
    expect(code).toBe(1);
    return stderr;
  };

  expect(await refusal({ data: schema('none', { import: `${id}s` }) })).toMatch(/resources.data.import: there is no/);
  expect(await bank.applies({ data: schema('money', { import: id, protect: true }) })).toContain('data: imported');
  const elsewhere = { database: 'postgres' };
  expect(await refusal({ data: schema('money', {}, elsewhere) })).toContain('would be replaced since database');
  expect(await refusal({ other: schema('money') })).toMatch(/data is protected[^]*moved_from: data/);
  expect((await box.skep(['remove', 'bank', '--yes'])).stderr).toContain('bank was not removed: data is protected');
  expect(await tables()).toEqual(['money']);

  await bank.applies({ data: schema('money', { import: id, protect: false }, elsewhere) });
  expect(await tables()).toEqual([]);
});

test('a write-only password reaches the role, and nothing shows it', async (context) => {
  const { box, sql, app } = await setUp(context);
  const users = app('users');
  const role = (password_wo, password_wo_version) => ({
    role: { type: 'postgresql_role', with: { name: 'clerk', login: true, password_wo, password_wo_version } },
  });
  const stored = async () => (await sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'clerk'"))[0].rolpassword;
  const shown = [await users.applies(role('hunter2-one', 1))];
  const first = await stored();
  expect(first).toMatch(/^(SCRAM|md5)/);
  shown.push(await users.applies(role('hunter2-two', 2)));
  expect(await stored()).not.toBe(first);
  expect(shown.join()).not.toContain('hunter2');

  const env = { PASSWORD: '${{ resources.role.password_wo }}' };
  expect((await users.apply(role('hunter2-two', 2), { env })).stderr).toContain('is write-only');
  expect((await box.skep(['remove', 'users', '--yes'])).code).toBe(0);
});

test('a write-only value is in no plan and no state', async (context) => {
  const { settings } = await setUp(context);
  const [{ path }] = await findPlugins([peer(context, 'providers-services/plugins')], { name: 'postgresql' });
  const provider = await startProvider(path);
  context.onTestFinished(() => provider.close());
  await provider.configure(settings);
  const plan = await provider.plan('postgresql_role', null, {
    name: 'own',
    password_wo: 'hunter2',
    password_wo_version: 1,
  });
  const state = await provider.apply(plan);
  expect(state.values).toMatchObject({ name: 'own', password_wo: null });
  expect(JSON.stringify([plan, state]) + Buffer.from(state.private ?? '', 'base64')).not.toContain('hunter2');
});

test("a rename that fails on another's schema does not make that the resource's", async (context) => {
  const { box, sql, app, schema, tables } = await setUp(context);
  await app('typo').applies({ data: schema('mine') });
  await sql('CREATE SCHEMA theirs; CREATE TABLE theirs.orders ()');
  expect((await app('typo').apply({ data: schema('theirs') })).stderr).toContain('already exists');
  expect((await box.skep(['remove', 'typo', '--yes'])).code).toBe(0);
  expect([await tables(), await sql("SELECT FROM pg_namespace WHERE nspname = 'mine'")]).toEqual([['theirs'], []]);
});

test('a name is taken only once the resource that had it has been renamed', async (context) => {
  const { sql, app, schema, tables } = await setUp(context);
  await sql('CREATE SCHEMA one; CREATE TABLE one.orders ()');
  const imported = { import: `${schema().with.database}.one` };
  expect(await app('years').applies({ a: schema('two', imported), b: schema('three') })).toContain('"one" → "two"');
  const steps = await app('years').applies({ c: schema('two'), a: schema('three'), b: schema('four') });
  expect(steps).toMatch(/b: updated\n +a: updating\n +a: updated\n +c: creating/);
  expect(await tables()).toEqual(['three']);
  expect(await sql("SELECT FROM pg_namespace WHERE nspname IN ('two', 'three', 'four')")).toHaveLength(3);
});

test('a schema is not lost unawares with its database', async (context) => {
  const { app, schema } = await setUp(context);
  const resources = (database, protect = true, name = '${{ resources.db.name }}') => ({
    db: { type: 'postgresql_database', with: { name: 'vault', ...database } },
    data: schema('gold', { protect }, { database: name }),
  });
  await app('vault').applies(resources());
  const { stderr } = await app('vault').apply(resources({ encoding: 'LATIN1' }));
  expect(stderr).toContain('resources.db: would be replaced, but holds data, which is protected');
  const { db, data } = resources({ encoding: 'LATIN1' }, false, 'vault');
  expect(await app('vault').applies({ db, data })).toMatch(/it holds data, which may be lost[^]*data: created/);
  expect((await app('vault').apply({ data })).stderr).toContain('db holds data, which stays in the manifest');
});

test('a protected schema is not given up because its provider is sent where it is not', async (context) => {
  const { box, sql, app, schema, settings } = await setUp(context);
  const resources = { data: schema('kept', { protect: true }) };
  await app('sent').applies(resources);
  // Another port of the cluster stands for another server, which lacks the schema.
  await sql('DROP SCHEMA kept');
  const relay = createServer((socket) => pipeline(socket, connect(settings.port, '127.0.0.1'), socket, () => {}));
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(() => void relay.close());
  const elsewhere = { postgresql: { with: { ...settings, port: relay.address().port } } };
  const { stderr } = await appsOn(box, elsewhere)('sent').apply(resources);
  expect(stderr).toContain("data.protect: it is protected, but its provider's new settings do not lead to it");
});
