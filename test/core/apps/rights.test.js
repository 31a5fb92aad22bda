// What a deployer may deploy, run and enter.
import { expect, test } from 'vitest';
import { skepRoutes } from '../../../src/api/routing/routes.js';
import { permitSubjects } from '../../../src/core/access/subjects.js';
import { applyManifest } from '../../../src/core/apps/deploy/apply.js';
import { restart, rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { setSecret } from '../../../src/core/apps/deploy/secret-changes.js';
import { beginRun } from '../../../src/core/apps/jobs/runs.js';
import { beginMove } from '../../../src/core/apps/volumes/begin.js';
import { askedBy } from '../../../src/core/notes.js';
import { setSetting } from '../../../src/core/settings/changes.js';
import { routesFrom } from '../../../src/model/route-values.js';
import { manifestOf, World } from '../../support/world.js';

const stacks = [
  { name: 'host', host: true },
  { name: 'metal', host: true },
  { name: 'jail', host: false },
];
const features = ['volume-operations'];
const aWorld = () => new World({ cells: { a: { stacks, features }, vault: { stacks, features, tags: ['pci'] } } });
const deployer = (rights) => ({ role: 'deployer', name: 'ci', rights: { apps: ['shop', 'shop-*'], ...rights } });
const web = (fields) => ({ services: { web: { command: 'x', stack: 'jail', ...fields } } });
const routed = (app, ...routes) => ({ app, ...web({ port: 80, routes }) });

function ask(world, rights, decide, input) {
  const decision = world.decide(
    askedBy(deployer(rights), (state, context) => decide(state, { app: 'shop', ...input }, context)),
  );
  return decision.ok ? 'accepted' : decision.error.message;
}
const apply = (world, rights, fields) => ask(world, rights, applyManifest, manifestOf(fields));

test.each([
  [web({ stack: null }), { allow: ['host-stack'] }, '--allow host-stack'],
  [web({ stack: 'metal' }), { allow: ['host-stack'] }, 'on the stack metal'],
  [web({ stack: 'yet-to-join' }), { allow: ['host-stack'] }, '--allow host-stack'],
  [{ ...web(), jobs: { once: { command: 'x' } } }, { allow: ['host-stack'] }, 'shop/once runs outside a container'],
  [web({ placement: { tags: ['pci'] } }), { tags: ['pci'] }, '--tag pci'],
  [web({ placement: { tolerate: ['gpu'] } }), { tags: ['gpu'] }, '--tag gpu'],
  [web({ egress: [{ to: '169.254.0.0/24' }] }), { allow: ['local-egress'] }, '--allow local-egress'],
  [web({ egress: [{ to: '127.0.0.1', ports: [8889] }] }), { allow: ['local-egress'] }, '--allow local-egress'],
  [{ ...web(), resources: { id: { type: 'random_id' } } }, { allow: ['resources'] }, '--allow resources'],
  [routed('shop', { tcp: 22 }), { ports: [[22, 22]] }, '--port 22'],
  [routed('shop', { tcp: 8889 }), { ports: [[8000, 9000]] }, '--port 8889'],
])('%j needs %j', (fields, rights, want) => {
  const world = aWorld();
  expect(apply(world, {}, fields)).toContain(want);
  expect(world.status()).toBeUndefined();
  expect(apply(world, rights, fields)).toBe('accepted');
});

test.each([
  web(),
  web({ stack: null, image: 'web' }),
  web({ egress: [{ to: '0.0.0.0/0' }] }),
  routed('shop', { tcp: 5432 }),
])('%j needs no grant', (fields) => expect(apply(aWorld(), {}, fields)).toBe('accepted'));

const OVERLAP = 'overlaps a host of another app';
test.each([
  ['bank.test', undefined, { host: 'bank.test', path: '/login' }, OVERLAP],
  [{ host: 'bank.test', path: '/api' }, undefined, 'bank.test', OVERLAP],
  ['*.bank.test', undefined, 'www.bank.test', OVERLAP],
  ['www.bank.test', undefined, '*.bank.test', OVERLAP],
  ['bank.test', undefined, '*', OVERLAP],
  ['bank.test', undefined, 'databank.test', 'accepted'],
  ['*.bank.test', undefined, 'bank.test', 'accepted'],
  ['www.bank.test', ['*.bank.test'], { host: 'www.bank.test', path: '/login' }, OVERLAP],
  ['www.bank.test', ['*.bank.test'], 'pr-1.bank.test', 'accepted'],
  ['*', ['*.pr.test'], 'one.pr.test', 'accepted'],
  ['bank.test', ['bank.test'], { host: 'bank.test', path: '/docs' }, 'accepted'],
  ['bank.test', ['bank.test'], 'bank.test', 'is held by another app'],
  ['bank.test', ['*.pr.test'], 'free.test', 'is not among the hosts of these credentials'],
  [{ tcp: 5432 }, undefined, { tcp: 5432 }, 'is held by another app'],
])('beside %j, with the hosts %j, the route %j: %s', (taken, hosts, wanted, want) => {
  const world = aWorld();
  world.apply(routed('payroll', taken));
  const answer = apply(world, { hosts }, routed('shop', wanted));
  expect(answer).toContain(want);
  expect(answer).not.toContain('payroll');
});

test("a raw LRP's host is another's, its own apps may share one, and a route that it has stays its own", () => {
  const world = aWorld();
  world.desire('raw', { routes: routesFrom(skepRoutes([{ kind: 'http', host: 'raw.test', containerPort: 80 }])) });
  expect(apply(world, {}, routed('shop', { host: 'raw.test', path: '/a' }))).toContain(OVERLAP);
  expect(apply(world, {}, routed('shop', 'shop.test'))).toBe('accepted');
  expect(apply(world, {}, routed('shop-api', { host: 'shop.test', path: '/api' }))).toBe('accepted');
  world.apply(routed('payroll', { host: 'shop.test', path: '/pay' }));
  expect(apply(world, {}, web({ command: 'newer', port: 80, routes: ['shop.test'] }))).toBe('accepted');
});

test("it borrows no rights from an admin's revision", () => {
  const world = aWorld();
  world.ask(setSecret, { name: 'key', value: 'first' });
  world.apply(web({ stack: 'host', env: { KEY: '${{ secrets.key }}' } }));
  world.rollOut();
  const inside = [{ kind: 'inside', name: world.status().services[0].processGuid }];
  expect([
    ask(world, {}, setSecret, { name: 'key', value: 'second' }),
    ask(world, {}, restart),
    ask(world, {}, beginRun, { id: 'one', command: ['id'] }),
    permitSubjects(world.state, deployer(), inside).error.message,
  ]).toEqual(Array(4).fill(expect.stringContaining('--allow host-stack')));
  expect(permitSubjects(world.state, deployer({ allow: ['host-stack'] }), inside).ok).toBe(true);

  expect(apply(world, {}, web())).toBe('accepted');
  world.rollOut();
  expect(ask(world, {}, rollBack)).toContain('--allow host-stack');
  expect(ask(world, {}, beginRun, { id: 'two', command: ['id'] })).toBe('accepted');
});

test("it gets nothing by the id of another's run, nor by the name of another's build", () => {
  const world = aWorld();
  world.apply({ app: 'payroll', ...web() });
  world.ask(beginRun, { app: 'payroll', id: 'theirs', command: ['id'] });
  expect(ask(world, {}, beginRun, { id: 'theirs', command: ['id'] })).toBe('the id theirs is taken');
  world.ask(setSetting, { key: 'images.registry', value: 'registry.test/team' });
  const naming = (image) => apply(world, {}, web({ stack: null, image: `registry.test/team/${image}` }));
  expect(naming('payroll:build-1')).toContain('a build of another app');
  expect(naming(`payroll@sha256:${'a'.repeat(64)}`)).toContain('a build of another app');
  expect([naming('shop:build-1'), naming('base:1')]).toEqual(['accepted', 'accepted']);
});

test('it cannot put data on a reserved cell, even for a service without an instance', () => {
  const world = aWorld();
  world.apply(web({ volumes: { data: '/data' } }));
  world.obey();
  world.apply(web({ volumes: { data: '/data' }, instances: 0 }));
  world.obey();
  expect(ask(world, {}, beginMove, { service: 'shop/web', cellId: 'vault' })).toContain('--tag pci');
});
