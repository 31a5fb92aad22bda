import fc from '../../support/seeded.js';
import { expect, test } from 'vitest';
import { rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { drainStatus, previewDrain, setDrain } from '../../../src/core/moves/drain.js';
import { planRebalance } from '../../../src/core/moves/rebalance-plan.js';
import { World } from '../../support/world.js';

const agent = (command, fields) => ({ services: { agent: { command, port: 80, instances: 'per-cell', ...fields } } });
const where = (world) => world.instances().map(({ cellId }) => cellId);
const guids = (world) => world.instances().map(({ instanceGuid }) => instanceGuid);
const drain = (world, id, how = { force: false }) => world.decide((state) => setDrain(state, id, how ?? undefined));

function live(manifest = agent('v1'), cells = { a: {}, b: {}, c: {} }) {
  const world = new World({ cells });
  world.apply(manifest);
  world.rollOut();
  return world;
}

/** One report at a time. Gives the fewest and the most copies that any cell had, and the most cells without one. */
function rollOutByCell(world, ids) {
  const seen = { fewest: Infinity, most: 0, bare: 0 };
  for (let waits = 0; waits < 3;) {
    const serving = ids.map((id) => world.instances().filter((copy) => copy.cellId === id && copy.routable).length);
    seen.fewest = Math.min(seen.fewest, ...serving);
    seen.bare = Math.max(seen.bare, serving.filter((count) => count === 0).length);
    seen.most = Math.max(seen.most, ...ids.map((id) => where(world).filter((at) => at === id).length));
    const next = world.copies().findLast((copy) => copy.stopping || copy.state === 'CLAIMED');
    if (next) world.report(next, next.stopping ? 'completed' : 'running', next.stopping ? { stopped: true } : {});
    else world.pass(10 * ++waits);
  }
  return seen;
}

test('it follows joins, drains and losses, and restarts no other instance', () => {
  const world = live();
  expect(where(world)).toEqual(['a', 'b', 'c']);
  const [, b, c] = guids(world);
  expect(previewDrain(world.state, 'a').items[0].detail).toMatch(/would stop/);
  drain(world, 'a');
  world.obey();
  expect(guids(world)).toEqual([b, c]);
  expect(world.status()).toMatchObject({ state: 'healthy', services: [{ desired: 2, healthy: 2, perCell: true }] });
  world.join('d');
  drain(world, 'a', null);
  world.obey();
  expect(where(world)).toEqual(['a', 'b', 'c', 'd']);
  world.lose('b');
  world.restart();
  world.pass(60);
  expect(
    world
      .copies()
      .map(({ cellId }) => cellId)
      .sort(),
  ).toEqual(['a', 'c', 'd']);
  expect(guids(world)).toContain(c);
  expect(world.status()).toMatchObject({ state: 'healthy', problems: [] });
  expect(planRebalance(world.state)).toEqual([]);
});

const agentsOn = (world, id) =>
  world.copies().filter(({ processGuid, cellId }) => processGuid.includes('agent') && cellId === id);

test('on a drained cell it stops last, after the instances that move', () => {
  const web = { command: 'web', port: 80, instances: 2 };
  const world = live({ services: { ...agent('v1').services, web } }, { a: {}, b: {} });
  drain(world, 'a');
  expect(agentsOn(world, 'a')).toMatchObject([{ stopping: false }]);
  expect(drainStatus(world.state, 'a').items[0].detail).toBe('stops once the other work has left');
  world.start();
  world.pass(30);
  expect(agentsOn(world, 'a')).toMatchObject([{ stopping: false }]);
  world.obey();
  expect(drainStatus(world.state, 'a').items).toEqual([]);
  expect(world.status().state).toBe('healthy');
});

test.each([
  ['the task ends', (world) => world.endTask('long', 0)],
  ['the deadline comes', (world) => world.pass(61)],
  ['it crashes', (world) => world.crash(agentsOn(world, 'a')[0])],
  ['an update replaces it', (world) => (world.apply(agent('v2')), world.rollOut())],
])('on a drained cell it stays beside a task until %s', (_, then) => {
  const world = live(agent('v1'), { a: {} });
  world.desireTask('long');
  world.join('b');
  world.obey();
  world.decide((state, { nowNs }) =>
    setDrain(state, 'a', { force: false, deadlineNs: String(nowNs + 60n * 10n ** 9n) }),
  );
  world.restart();
  expect(agentsOn(world, 'a')).toMatchObject([{ stopping: false }]);
  then(world);
  world.obey();
  expect(where(world)).toEqual(['b']);
  expect(world.status()).toMatchObject({ state: 'healthy', services: [{ desired: 1 }] });
});

test('a crashed instance comes back on its own cell, and a full cell is reported', () => {
  const world = live(agent('v1', { memory: '500MB' }));
  world.crash(world.instances()[1]);
  world.join('small', { capacity: { memoryMb: 100 } });
  world.obey();
  expect(where(world)).toEqual(['a', 'b', 'c']);
  expect(world.status().services[0]).toMatchObject({ desired: 4, placementError: 'insufficient resources: memory' });
});

test('it runs only on the cells that fit its placement', () => {
  const cells = { a: { labels: { edge: 'yes' } }, b: {}, c: { labels: { edge: 'yes' }, tags: ['gpu'] } };
  expect(where(live(agent('v1', { placement: { labels: { edge: 'yes' } } }), cells))).toEqual(['a']);
});

test.each([
  { rollout: {}, fewest: 1, most: 2, bare: 0 },
  { rollout: { surge: 2, canaries: 1 }, fewest: 1, most: 2, bare: 0 },
  { rollout: { surge: 0 }, fewest: 0, most: 1, bare: 1 },
])('an update with $rollout replaces each instance on its own cell', ({ rollout, ...expected }) => {
  const world = live(agent('v1', { rollout }));
  expect(world.plan(agent('v2', { rollout })).fit).toMatchObject([{ needed: 3, fitting: 3 }]);
  world.apply(agent('v2', { rollout }));
  expect(rollOutByCell(world, ['a', 'b', 'c'])).toEqual(expected);
  expect(world.status()).toMatchObject({ state: 'healthy', revision: 2 });
  expect(world.desired()).toEqual(['agent@2×3']);
});

test('an update that crashes halfway is undone without leaving a cell bare', () => {
  const world = live();
  world.apply(agent('v2'));
  world.start();
  world.pass(5);
  world.finishStopping();
  world.crash(world.instances().find(({ state }) => state === 'CLAIMED'));
  expect(rollOutByCell(world, ['a', 'b', 'c']).fewest).toBe(1);
  expect(world.status()).toMatchObject({ state: 'healthy', revision: 1 });
  expect(where(world)).toEqual(['a', 'b', 'c']);
});

test('an update that fits no cell stops nothing, and says why', () => {
  const world = live();
  const [before, typo] = [guids(world), agent('v1', { placement: { labels: { egde: 'yes' } } })];
  expect(world.plan(typo).fit[0].obstacle).toMatch(/labels egde=yes/);
  world.apply(typo);
  world.rollOut();
  expect(world.status().services[0].rollout.waitingFor).toBe('a cell that fits its placement');
  world.pass(601);
  expect(world.status().revisions[1].reason).toMatch(/a cell that fits its placement/);
  expect(guids(world)).toEqual(before);
});

test('it changes to and from a number, and has none to scale', () => {
  const world = live(agent('v1', { instances: 2 }));
  expect(world.plan(agent('v1')).changes).toMatchObject([
    { change: 'changed', fields: [{ key: 'instances', before: '2', after: 'per-cell' }] },
  ]);
  world.apply(agent('v1'));
  expect(world.rollOutCounting().fewest).toBe(2);
  world.join('d');
  world.obey();
  expect(where(world)).toEqual(['a', 'b', 'c', 'd']);
  expect(world.apply(agent('v1'))).toMatchObject({ revision: 2, changes: [{ change: 'unchanged' }] });
  expect(world.ask(scale, { service: 'agent', instances: 1 }).message).toMatch(/once on each cell/);
  world.ask(rollBack, {});
  world.rollOut();
  expect(world.desired()).toEqual(['agent@3×2']);
});

test('after any joins, drains, losses and updates, each cell that is in use has exactly one', () => {
  const id = fc.constantFrom('a', 'b', 'c', 'd', 'e');
  const step = fc.tuple(
    fc.constantFrom('join', 'drain', 'undrain', 'lose', 'apply', 'start', 'stop', 'crash', 'pass'),
    id,
  );
  fc.assert(
    fc.property(fc.array(step, { minLength: 5, maxLength: 25 }), fc.nat(2), (steps, surge) => {
      const world = live(agent('v0', { rollout: { surge } }), { a: {}, b: {}, z: {} });
      for (const [at, [what, cell]] of steps.entries()) {
        const copy = world.instances().find(({ cellId, stopping }) => cellId === cell && !stopping);
        if (what === 'join') world.join(cell);
        if (what === 'drain' || what === 'undrain') drain(world, cell, what === 'drain' ? undefined : null);
        if (what === 'lose') world.lose(cell);
        if (what === 'apply') world.apply(agent(`v${at + 1}`, { rollout: { surge } }));
        if (what === 'start') world.start();
        if (what === 'stop') world.finishStopping();
        if (what === 'crash' && copy) world.crash(copy);
        if (what === 'pass') world.pass(6);
      }
      rollOutByCell(world, []);
      rollOutByCell(world, []);
      const inUse = [...world.state.documents('cell')].filter(
        ([, { status, drain }]) => status === 'present' && !drain,
      );
      expect(
        world
          .copies()
          .map(({ cellId }) => cellId)
          .sort(),
      ).toEqual(inUse.map(([name]) => name).sort());
      expect(world.status().state).toBe('healthy');
    }),
    { numRuns: 30 },
  );
});
