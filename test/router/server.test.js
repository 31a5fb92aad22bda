// The server's end of the link, on a real engine with a clock and routers that the test plays.
import { randomUUID } from 'node:crypto';
import { setImmediate as turn } from 'node:timers/promises';
import fc from '../support/seeded.js';
import { expect, onTestFinished, test } from 'vitest';
import { readableRoutes, routesOf, skepRoutes } from '../../src/api/routing/routes.js';
import { registerCell } from '../../src/core/cells/cells.js';
import { accept } from '../../src/core/decision.js';
import { desireLrp, removeLrp, updateLrp } from '../../src/core/lrps/desired.js';
import { evacuateRunning } from '../../src/core/lrps/evacuation.js';
import { retireInstance, startInstance } from '../../src/core/lrps/instances.js';
import { internalHost, routedUrl } from '../../src/core/routing/routers.js';
import { secrets } from '../../src/core/apps/secrets/secrets.js';
import { create, routesFrom } from '../../src/model/index.js';
import { Engine } from '../../src/server/engine/engine.js';
import { Routers } from '../../src/server/routers/routers.js';
import { httpRoute, quiet } from './support.js';

const WEB = [httpRoute('app.test')];
const PEM = '-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n';

function manualClock() {
  const timers = new Set();
  let [nowMs, readings] = [0, 0n];
  return {
    nowNs: () => BigInt(nowMs) * 1_000_000n + ++readings,
    monotonicMs: () => nowMs,
    after(delayMs, callback) {
      const timer = { atMs: nowMs + delayMs, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    advance(ms) {
      nowMs += ms;
      for (const timer of timers) if (timer.atMs <= nowMs && timers.delete(timer)) timer.callback();
    },
  };
}

async function settle() {
  for (let round = 0; round < 20; round++) await turn();
}

const running = (fields) => ({
  netInfo: create('ActualLRPNetInfo', { address: '10.0.0.1', ports: [{ containerPort: 8080, hostPort: 6000 }] }),
  ...{ internalRoutes: [], metricTags: {}, routable: true, availabilityZone: '' },
  ...fields,
});

async function serverOn(rows = new Map()) {
  const store = {
    async *load() {
      yield [...rows.values()];
    },
    async commit(writes) {
      for (const row of writes) {
        if (row.value === undefined) rows.delete(`${row.kind} ${row.key}`);
        else rows.set(`${row.kind} ${row.key}`, row);
      }
    },
  };
  const clock = manualClock();
  const engine = new Engine({ store, clock, logger: quiet, controllers: [], newGuid: randomUUID, defer: setImmediate });
  const routers = new Routers({ engine, clock, logger: quiet });
  await engine.start();
  onTestFinished(() => engine.stop());
  const capacity = { memoryMb: 0, diskMb: 0, containers: 0 };
  const cell = {
    id: 'cell',
    folderId: 'f',
    zone: '',
    address: '',
    capacity,
    stacks: [],
    schemes: [],
    tags: [],
    labels: {},
  };
  await engine.execute((state, context) => registerCell(state, cell, context));

  const execute = async (decide) => {
    expect(await engine.execute(decide)).toMatchObject({ ok: true });
    await settle();
  };
  const keyOf = (processGuid, index) => ({ processGuid, index, domain: 'test' });
  const starting = (guid, index, fields) => (state, context) =>
    startInstance(
      state,
      keyOf(guid, index),
      { instanceGuid: `${guid}-${index}`, cellId: 'cell' },
      running(fields),
      context,
    );

  return {
    engine,
    execute,
    keyOf,
    starting,
    restart: () => engine.stop().then(() => serverOn(rows)),
    pass: (ms) => (clock.advance(ms), settle()),
    async run(processGuid, routes, instances = 1) {
      const lrp = create('DesiredLRP', {
        processGuid,
        domain: 'test',
        instances,
        routes: routesFrom(skepRoutes(routes)),
      });
      await execute((state, context) => desireLrp(state, lrp, context));
      await Promise.all(Array.from({ length: instances }, (_, index) => engine.execute(starting(processGuid, index))));
      await settle();
    },
    /** Asks as the cells' links do: right after the decision is committed. `undefined` if there is no wait. */
    async stop(id, decide = () => accept([], [{ kind: 'call-back' }])) {
      let wait;
      const unlisten = engine.listen({
        committed() {
          unlisten();
          wait = routers.released(id)?.then(() => (outcome.released = true));
        },
      });
      const outcome = { released: false };
      await execute(decide);
      return wait && outcome;
    },
    async router(name = 'edge', { identity = { role: 'router', name }, version = 1, ...description } = {}) {
      const router = { heard: [], confirms: true };
      let handlers;
      router.say = (message) => (handlers.message(message), settle());
      router.confirm = (...busy) => router.say({ kind: 'applied', serial: router.heard.at(-1).serial, busy });
      router.hangUp = () => handlers.closed('gone');
      router.told = (part) => router.heard.flatMap(({ changes }) => changes[part]);
      const send = (message) => {
        router.heard.push(message);
        if (router.confirms && message.kind === 'update') void router.confirm();
      };
      routers.accept(identity, (given) => ((handlers = given), { send, close: router.hangUp }));
      await router.say({
        kind: 'hello',
        version,
        router: { name, internalHost: '10.0.0.5', httpPort: 80, ...description },
      });
      return router;
    },
  };
}

const retire = (processGuid) => (state, context) => retireInstance(state, { processGuid, index: 0 }, context);
const remove = (guid) => (state, context) => removeLrp(state, guid, context);
const update = (guid, fields) => (state, context) =>
  updateLrp(state, guid, create('DesiredLRPUpdate', fields), context);

test('Diego’s routes are read, and what cannot be is left out', () => {
  const routes = routesFrom({
    'cf-router': [
      { hostnames: ['A.test', 'b.test/café/', 'not a host'], port: 9000 },
      { hostnames: ['*.c.test'] },
      { hostnames: ['guarded.test'], port: 9000, route_service_url: 'https://guard.test' },
      null,
    ],
    'tcp-router': [{ router_group_guid: 'g', external_port: 6000, container_port: 9000 }, { external_port: 70_000 }],
    'skep-router': { not: 'a list' },
  });
  expect(routesOf({ routes, ports: [8080] })).toEqual([
    { kind: 'http', host: 'a.test', path: '', containerPort: 9000 },
    { kind: 'http', host: 'b.test', path: '/caf%C3%A9', containerPort: 9000 },
    { kind: 'http', host: '*.c.test', path: '', containerPort: 8080 },
    { kind: 'tcp', port: 6000, containerPort: 9000 },
  ]);
});

test('a router reads each route as the server did', () => {
  const path = fc.string({ unit: 'binary', maxLength: 400, size: 'max' }).map((text) => `/${text}`);
  const element = fc.oneof(
    fc.jsonValue(),
    path.map((path) => httpRoute('A.test', { path })),
  );
  fc.assert(
    fc.property(fc.array(element), (elements) => {
      const routes = routesOf({ routes: routesFrom({ 'skep-router': elements, 'cf-router': elements }), ports: [] });
      expect(readableRoutes(routes)).toEqual(routes);
    }),
  );
});

test('a large table comes in slices, and after it only what changes for routed LRPs', async () => {
  const server = await serverOn();
  await server.run('web', WEB, 4500);
  await server.run('worker', []);
  const router = await server.router();
  await expect.poll(() => router.heard.map(({ whole }) => whole)).toEqual([false, false, true]);
  expect(router.told('processes')).toEqual([{ guid: 'web', routes: WEB }]);
  expect(new Set(router.told('slots').map(({ endpoints }) => endpoints[0].id)).size).toBe(4500);

  router.heard.length = 0;
  await server.execute(retire('worker'));
  await server.execute(server.starting('web', 7, { routable: false }));
  expect(router.heard.map(({ changes }) => changes)).toEqual([
    { processes: [], slots: [{ guid: 'web', index: 7, endpoints: [] }], certificates: [] },
  ]);
});

test('an LRP that gains a route brings its instances, and one that evacuates stays an endpoint', async () => {
  const server = await serverOn();
  await server.run('web', []);
  const router = await server.router();
  await server.execute(update('web', { routes: routesFrom(skepRoutes(WEB)) }));
  const slot = { guid: 'web', index: 0, endpoints: [{ id: 'web-0', host: '10.0.0.1', ports: [[8080, 6000]] }] };
  expect(router.told('slots')).toEqual([slot]);
  const holder = { instanceGuid: 'web-0', cellId: 'cell' };
  const evacuation = { key: server.keyOf('web', 0), holder, running: running(), ttl: 0n };
  await server.execute((state, context) => evacuateRunning(state, evacuation, context));
  expect(router.told('slots')).toEqual([slot, slot]);
});

test('a router gets only the secrets that routes name and that are certificates, for as long as they do', async () => {
  const server = await serverOn();
  const set = (key, value) => server.execute((state) => accept([secrets.put(state, key, { value })]));
  await Promise.all([set('shop/cert', PEM), set('shop/password', 'hunter2'), set('shop/unused', PEM)]);
  const router = await server.router();
  const routes = ['cert', 'password'].map((name) => httpRoute(`${name}.test`, { tls: { app: 'shop', name } }));
  await server.run('web', routes);
  await set('shop/unused', `${PEM}2`);
  await set('shop/cert', `${PEM}2`);
  await server.execute(remove('web'));
  expect(router.told('certificates')).toEqual([
    { key: 'shop/cert', pem: PEM },
    { key: 'shop/password' },
    { key: 'shop/cert', pem: `${PEM}2` },
    { key: 'shop/cert' },
    { key: 'shop/password' },
  ]);
});

test.each([
  ['retired', retire('web')],
  ['scaled away', update('web', { instances: 0 })],
  ['removed with its LRP', remove('web')],
])('an instance that is %s is held until every router is done with it', async (_how, decide) => {
  const server = await serverOn();
  await server.run('web', WEB);
  const [, slow] = [await server.router('quick'), await server.router('slow')];
  slow.confirms = false;
  const stop = await server.stop('web-0', decide);
  await slow.confirm('web-0');
  const repeated = await server.stop('web-0');
  expect([stop, repeated]).toEqual([{ released: false }, { released: false }]);
  slow.confirms = true;
  await slow.say({ kind: 'idle', id: 'web-0' });
  if (!stop.released) await slow.confirm();
  expect([stop, repeated]).toEqual([{ released: true }, { released: true }]);
});

test('a router that stays busy holds an instance for 20 s', async () => {
  const server = await serverOn();
  await server.run('web', WEB);
  const router = await server.router();
  router.confirms = false;
  const stop = await server.stop('web-0', retire('web'));
  await router.confirm('web-0');
  await server.pass(19_999);
  expect(stop.released).toBe(false);
  await server.pass(1);
  expect(stop.released).toBe(true);
});

test.each(['none', 'linked', 'away', 'left'])(
  'tasks and unrouted instances do not wait for a router: %s',
  async (kind) => {
    const server = await serverOn();
    await Promise.all([server.run('worker', [], 2), server.run('web', WEB)]);
    const router = kind === 'none' ? undefined : await server.router();
    if (kind === 'away') router.hangUp();
    if (kind === 'left') await router.say({ kind: 'leaving' });
    expect(await server.stop('job.1700000000.0')).toBeUndefined();
    expect(await server.stop('worker-0', retire('worker'))).toBeUndefined();
    expect(await server.stop('worker-1', remove('worker'))).toBeUndefined();
    const routed = { linked: { released: true }, away: { released: false } }[kind];
    expect(await server.stop('web-0', retire('web'))).toEqual(routed);
  },
);

test('after a restart, a stop waits for known routers to return and finish, or for 10 s', async () => {
  const first = await serverOn();
  await first.run('web', WEB);
  await first.router();
  await first.execute(remove('web'));

  const second = await first.restart();
  const stop = await second.stop('web-0');
  expect(stop.released).toBe(false);
  await second.router();
  expect(stop.released).toBe(true);

  const third = await second.restart();
  const again = await third.stop('web-0');
  await third.pass(9999);
  expect(again.released).toBe(false);
  await third.pass(1);
  expect(again.released).toBe(true);
  expect(await (await third.restart()).stop('web-0')).toBeUndefined();
});

test('the internal host is the senior router’s, and moves only when that one is lost and another is there', async () => {
  let server = await serverOn();
  const host = () => internalHost(server.engine.peek());
  expect(host()).toBeUndefined();
  const senior = await server.router('z', { internalHost: '10.0.0.1' });
  await server.router('a', { internalHost: '10.0.0.2', httpPort: 8080, tlsPort: 443 });
  await senior.say({ kind: 'leaving' });
  const restarted = await server.router('z', { internalHost: '10.0.0.1' });
  expect(host()).toBe('10.0.0.1');
  restarted.hangUp();
  await server.pass(10_000);
  expect(host()).toBe('10.0.0.2');
  server = await server.restart();
  await server.pass(10_000);
  expect(host()).toBe('10.0.0.2');
  const routes = [httpRoute('a.test', { path: '/x' }), httpRoute('a.test', { tls: { app: 'a', name: 'b' } })];
  expect(routes.map((route) => routedUrl(server.engine.peek(), route))).toEqual([
    'http://a.test:8080/x',
    'https://a.test',
  ]);
});

test.each([
  [{ version: 2 }, /link version 2/],
  [{ identity: { role: 'router', name: 'other' } }, /those of the router other/],
])('a router with %o is refused', async (fields, reason) => {
  const router = await (await serverOn()).router('edge', fields);
  expect(router.heard).toEqual([{ kind: 'refused', reason: expect.stringMatching(reason) }]);
});
