import { expect, test } from 'vitest';
import { Plan } from '../../src/cell/network/plan.js';
import { withNames } from '../../src/cell/network/hosts-file.js';
import { networkUpdate } from '../../src/api/network/link.js';
import { remove } from '../../src/core/apps/deploy/remove.js';
import { cellBlocks } from '../../src/core/cells/network.js';
import { recordCertificate, revokeIdentity } from '../../src/core/identity/identities.js';
import { noteOrigin } from '../../src/core/links/members.js';
import { removeCell } from '../../src/core/moves/removal.js';
import { NetworkFeed } from '../../src/core/network/feed.js';
import { namedServices } from '../../src/core/network/services.js';
import { setSetting } from '../../src/core/settings/changes.js';
import { World } from '../support/world.js';

const member = (id) => ({
  labels: { machine: id },
  network: { wireguard: { publicKey: `${id.padEnd(43, 'A')}=`, port: 8889 }, hostPorts: [], networks: [] },
});
const on = (machine, fields) => ({ command: 'v1', port: 80, placement: { labels: { machine } }, ...fields });

/** A world whose cells each keep a plan from what the feed sends them. */
function networked(ids) {
  const world = new World({ cells: Object.fromEntries(ids.map((id) => [id, member(id)])) });
  const feed = new NetworkFeed(world.state);
  const plans = new Map(ids.map((id) => [id, new Plan()]));
  for (const id of ids) feed.follow(id);
  world.changes.length = 0;
  function deliver() {
    for (const change of world.changes.splice(0)) feed.notice(change);
    const updates = feed.takeUpdates();
    for (const [id, { entries, whole }] of updates) plans.get(id).apply(entries, whole);
    return updates;
  }
  const known = (id) => [...plans.get(id).instances.values()].map(({ service }) => service).sort();
  return { world, feed, plans, deliver, known };
}

test('a service keeps its address through deploys and restarts, and gives it up with its app', () => {
  const { world } = networked(['a']);
  const position = () => namedServices.get(world.state, 'shop/web')?.position;
  world.apply({ services: { web: on('a') } });
  const first = position();
  world.obey();
  world.restart();
  world.apply({ services: { web: on('a', { command: 'v2' }), api: on('a') } });
  world.rollOut();
  expect([first > 0, position(), namedServices.all(world.state).size]).toEqual([true, first, 2]);
  world.decide((state, context) => remove(state, 'shop', context));
  world.obey();
  expect(namedServices.all(world.state).size).toBe(0);
});

test('a cell that finds the range full gets the block of one that is removed', () => {
  const ids = Array.from({ length: 16 }, (_, at) => `c${at}`);
  const { world } = networked(ids);
  world.decide((state, context) => setSetting(state, { key: 'network.range', value: '10.1.0.0/20' }, context));
  expect(cellBlocks.get(world.state, 'c15')).toBeUndefined();
  world.lose('c3');
  world.decide((state, context) => removeCell(state, 'c3', context));
  expect(cellBlocks.get(world.state, 'c15')).toEqual({ position: 3 });
});

test('the address from which a revoked machine connected no longer counts as a machine', () => {
  const { world, plans, deliver } = networked(['a']);
  const addresses = () => (deliver(), [...plans.get('a').machines.values()].map(({ address }) => address));
  world.decide((state) => recordCertificate(state, { role: 'router', name: 'b', sinceMs: 1 }, Number.MAX_SAFE_INTEGER));
  world.decide((state) => noteOrigin(state, 'router/b', '192.0.2.7'));
  expect(addresses()).toContain('192.0.2.7');
  world.decide((state, context) => revokeIdentity(state, 'router', 'b', context));
  expect(addresses()).not.toContain('192.0.2.7');
});

test.each(['10.216.0.1/13', '10.0.0.0/24', '8.8.0.0/16', 'fd00::/8', '10.0.0.0'])(
  'the range %s is refused',
  (value) => {
    const { error } = new World().decide((state, context) =>
      setSetting(state, { key: 'network.range', value }, context),
    );
    expect(error.message).toContain('must be a private IPv4 block');
  },
);

test('a cell hears only of the services that its apps may call', () => {
  const { world, deliver, known } = networked(['a', 'b', 'c']);
  world.apply({ services: { api: on('a', { allow: 'reports' }), db: on('a') } });
  world.apply({ app: 'reports', services: { web: on('b') } });
  world.obey();
  for (const [, update] of deliver()) networkUpdate.parse(JSON.parse(JSON.stringify(update)));
  expect(['a', 'b', 'c'].map(known)).toEqual([['shop/api', 'shop/db'], ['reports/web', 'shop/api'], []]);

  const before = world.instances().map(({ instanceGuid }) => instanceGuid);
  world.apply({ services: { api: on('a'), db: on('a') } });
  deliver();
  expect([known('b'), world.instances().map(({ instanceGuid }) => instanceGuid)]).toEqual([['reports/web'], before]);
});

test('cells hear of the new address of an instance that was started anew', () => {
  const { world, plans, deliver } = networked(['a', 'b']);
  world.apply({ services: { api: on('a'), web: on('b') } });
  world.obey();
  deliver();
  const [copy] = world.state.ledger('a').instances;
  const network = { ...world.reportOf(copy, 'running').network, instanceAddress: '10.216.128.28' };
  world.report(copy, 'running', { network });
  deliver();
  expect(plans.get('b').instances.get(copy.instanceGuid).address).toBe('10.216.128.28');
});

test('an instance is in use until each cell that knew it has confirmed, or is lost', () => {
  const { world, feed, deliver } = networked(['a', 'b', 'c']);
  const apply = (command) => world.apply({ services: { api: on('a', { command }), web: on('b'), more: on('c') } });
  apply('v1');
  world.obey();
  deliver();
  const [{ instanceGuid }] = world.state.ledger('a').instances;
  feed.unfollow('c');
  apply('v2');
  world.obey();
  world.pass(5);
  const serials = new Map(deliver().map(([id, { serial }]) => [id, serial]));
  expect(feed.isWorthDraining(instanceGuid)).toBe(true);
  feed.applied('a', serials.get('a'));
  feed.applied('b', serials.get('b') - 1);
  world.lose('c');
  deliver();
  expect(feed.mayUse(instanceGuid)).toBe(true);
  feed.applied('b', serials.get('b'));
  expect(feed.mayUse(instanceGuid)).toBe(false);
});

test('among 1,000 cells, a deploy of 10 instances reaches only the cells of its app', () => {
  const ids = Array.from({ length: 1000 }, (_, at) => `c${at}x`);
  const { world, feed, deliver } = networked(ids);
  const apply = (command) => world.apply({ services: { web: { command, port: 80, instances: 10 } } });
  apply('v1');
  world.obey();
  for (const change of world.changes.splice(0)) feed.notice(change);
  feed.takeUpdates();

  apply('v2');
  const updates = [];
  for (let step = 0; step < 50; step++) {
    updates.push(...deliver());
    const next = world.copies().find((copy) => copy.stopping || copy.state === 'CLAIMED');
    if (next) world.report(next, next.stopping ? 'completed' : 'running', next.stopping ? { stopped: true } : {});
    else world.pass(5);
  }
  const cost = {
    cells: new Set(updates.map(([id]) => id)).size,
    messages: updates.length,
    kibibytes: Math.ceil(updates.reduce((sum, [, update]) => sum + JSON.stringify(update).length, 0) / 1024),
  };
  expect(world.status()).toMatchObject({ revision: 2, state: 'healthy' });
  if (process.env.SHOW_COST) console.log(cost);
  expect([cost.cells <= 20, cost.messages < 300, cost.kibibytes < 64]).toEqual([true, true, true]);
});

test('a change of names moves no line of a hosts file that stays', () => {
  const own = '127.0.0.1 localhost\n10.0.0.1 mine';
  const first = withNames(own, ['10.216.0.1 cache', '10.216.0.2 db']);
  const second = withNames(first, ['10.216.0.2 db', '10.216.0.3 api']);
  expect(second.indexOf('10.216.0.2 db')).toBe(first.indexOf('10.216.0.2 db'));
  expect([second.startsWith(`${own}\n`), second.includes('cache'), second.length]).toEqual([true, false, first.length]);
  expect(withNames(second, ['10.216.0.3 api', '10.216.0.2 db'])).toBe(second);
});
