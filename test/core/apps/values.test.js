import { expect, test } from 'vitest';
import { rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { remove } from '../../../src/core/apps/deploy/remove.js';
import { removeSecret, setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { beginRun } from '../../../src/core/apps/jobs/runs.js';
import { pinnedValues } from '../../../src/core/apps/records.js';
import { listSecrets } from '../../../src/core/apps/secrets/secrets.js';
import { concealed } from '../../../src/core/apps/values/conceal.js';
import { routesOfRecord } from '../../../src/core/routing/table.js';
import { routesFrom } from '../../../src/model/route-values.js';
import { envOf, oneCell, twoCells, World } from '../../support/world.js';

const env = { KEY: 'key=${{ secrets.key }};$${{ secrets.key }}' };
const SHOP = {
  services: { web: { command: 'web', port: 80, env }, api: { command: 'api', port: 80 } },
  jobs: { report: { command: ['report', '${{ secrets.key }}'] } },
};
const set = (world, value) => world.ask(setSecret, { name: 'key', value });
const lastKey = (world) => envOf(world.ordered.at(-1)).KEY.split(';')[0];

function liveWorld(value = 'first-value') {
  const world = oneCell();
  set(world, value);
  world.apply(SHOP);
  world.obey();
  return world;
}

test('a value reaches the cell as it is, and nothing else holds it', () => {
  const value = 'hunter2 $& ${{ secrets.key }}';
  const world = liveWorld(value);
  world.ask(beginRun, { id: 'one', name: 'report' });
  expect(envOf(world.ordered.find(({ policy }) => policy.owner.name === 'web')).KEY).toBe(
    `key=${value};\${{ secrets.key }}`,
  );
  expect(world.ordered.at(-1).action.runAction.args).toEqual([value]);
  const records = [...world.state.desired.values(), ...world.state.tasks.values()].map(({ bytes }) => bytes);
  const documents = world.changes.filter(({ table }) => table && !['secret', 'app-values'].includes(table.name));
  const shown = [records, documents, world.status(), world.events(), listSecrets(world.state), set(world, `${value}!`)];
  expect(JSON.stringify(shown)).not.toContain('hunter2');
});

test('a value is taken out of how its work ended', () => {
  const world = liveWorld();
  const { processGuid } = world.status().services[1];
  const outcome = { reason: 'first-value: no such file', lastLines: ['bad key first-value!'] };
  expect(
    concealed(world.state, { state: 'completed', subject: { kind: 'instance', processGuid }, outcome }).outcome,
  ).toEqual({
    reason: '[secret]: no such file',
    lastLines: ['bad key [secret]!'],
  });
});

test('a change rolls only its users, and a rollback brings the old value back', () => {
  const world = liveWorld();
  expect(set(world, 'first-value')).toEqual({ version: 1 });
  expect(set(world, 'second')).toMatchObject({ version: 2, deploy: { revision: 2 } });
  world.rollOut();
  expect([world.desired(), lastKey(world)]).toEqual([['api@1×1', 'web@2×1'], 'key=second']);
  world.ask(rollBack);
  world.rollOut();
  expect(lastKey(world)).toBe('key=first-value');
  expect(world.apply(SHOP).changes).toContainEqual(
    expect.objectContaining({ name: 'web', fields: [{ key: 'secrets.key', change: 'changed' }] }),
  );
});

test('after a bad value was undone, an instance that restarts gets the good one', () => {
  const world = liveWorld();
  set(world, 'bad');
  world.crash(world.instances().find(({ state }) => state === 'CLAIMED'));
  world.obey();
  world.restart();
  world.crash(world.instances().find(({ processGuid }) => processGuid.includes('web')));
  expect(lastKey(world)).toBe('key=first-value');
});

test('a missing secret is refused by name, one in use stays, and no copy outlives the app', () => {
  expect(oneCell().apply(SHOP).message).toContain('skep secret set shop/key');
  const world = liveWorld();
  world.ask(beginRun, { id: 'one', name: 'report' });
  expect(world.ask(removeSecret, { name: 'key' }).message).toContain('uses the secret key');
  expect(
    world.apply({ services: { web: { command: 'x', port: 80, routes: [{ host: 'a.test', tls: 'key' }] } } }).message,
  ).toContain('must hold a certificate');
  world.decide((state, context) => remove(state, 'shop', context));
  expect([pinnedValues.all(world.state).size, listSecrets(world.state).length]).toEqual([0, 1]);
  world.ask(removeSecret, { name: 'key' });
  expect(listSecrets(world.state)).toEqual([]);
});

const addressOf = (name) => `\${{ services.${name}.host }}:\${{ services.${name}.port }}`;
const routesOf = (cluster, at) => routesOfRecord(cluster.state.desired.get(cluster.status().services[at].processGuid));

test("a service's address is a port of the router, which it gets without a restart and keeps", () => {
  const cluster = twoCells();
  const db = { command: 'db', port: 5432 };
  cluster.apply({ services: { db } });
  cluster.obey();
  const web = { command: 'web', port: 80, env: { DB: addressOf('db') } };
  cluster.apply({ services: { db, web } });
  expect(cluster.status().services[1].rollout.waitingFor).toContain('needs a router');
  cluster.joinRouter();
  cluster.obey();
  const [route] = routesOf(cluster, 0);
  expect([route.kind, route.containerPort, envOf(cluster.orderOf('web')).DB]).toEqual([
    'internal',
    5432,
    `10.0.0.5:${route.port}`,
  ]);
  expect(cluster.status().services[0].revision).toBe(1);
  cluster.apply({ services: { db: { ...db, command: 'newer' }, web } });
  cluster.obey();
  expect([routesOf(cluster, 0), cluster.status().services[1].revision]).toEqual([[route], 2]);
});

test('services with volumes are found on their cells, even by each other, through any egress', () => {
  const stacks = [{ name: 'box', host: false }];
  const cluster = new World({
    cells: { a: { address: '10.0.1.1', labels: {}, stacks }, b: { address: '10.0.1.2', stacks } },
  });
  const store = { command: 'store', stack: 'box', egress: [], port: 1, volumes: { data: '/data' } };
  cluster.apply({ env: { DB: addressOf('db'), CACHE: addressOf('cache') }, services: { db: store, cache: store } });
  cluster.obey();
  const actual = (name) => {
    const { cellId } = cluster.copies().find(({ processGuid }) => processGuid.includes(name));
    return `10.0.1.${cellId === 'a' ? 1 : 2}:${cluster.orderOf(name).policy.hostPort}`;
  };
  const order = cluster.orderOf('db');
  expect(envOf(order)).toMatchObject({ DB: actual('db'), CACHE: actual('cache') });
  expect(order.egressRules.map(({ destinations, ports }) => `${destinations}:${ports}`)).toEqual([
    actual('cache'),
    actual('db'),
  ]);
});

test('a route has one holder, and changes without a restart', () => {
  const cluster = twoCells();
  cluster.joinRouter();
  const routed = (app, ...routes) => cluster.apply({ app, services: { web: { command: 'web', port: 80, routes } } });
  cluster.desire('raw', { ports: [80], routes: routesFrom({ 'cf-router': [{ hostnames: ['raw.test'] }] }) });
  routed('shop', 'a.test', { tcp: 9000 });
  cluster.obey();
  expect(routed('other', 'A.test', 'a.test/api', { tcp: 9000 }, 'raw.test').message.split('\n')).toEqual([
    'the route a.test is held by the app shop',
    'the route port 9000 is held by the app shop',
    'the route raw.test is held by the LRP raw',
  ]);
  routed('shop', 'b.test/shop/');
  expect(cluster.status()).toMatchObject({ revision: 2, services: [{ revision: 1, urls: ['http://b.test/shop'] }] });
  expect(routed('other', 'a.test')).toMatchObject({ revision: 1 });
});
