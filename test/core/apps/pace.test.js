// How fast a rollout goes, and how much room it takes.
import fc from '../../support/seeded.js';
import { expect, test } from 'vitest';
import { restart, rollBack } from '../../../src/core/apps/deploy/redeploy.js';
import { scale } from '../../../src/core/apps/deploy/scale.js';
import { beginHold, endHold } from '../../../src/core/hold/hold.js';
import { setDrain } from '../../../src/core/moves/drain.js';
import { oneCell, twoCells } from '../../support/world.js';

const web = (command, fields) => ({ services: { web: { command, port: 80, instances: 4, ...fields } } });
const starting = (world) => world.instances().filter(({ state, stopping }) => state === 'CLAIMED' && !stopping);

function live(world, manifest) {
  world.apply(manifest);
  world.rollOut();
  return world;
}

test.each([
  { fields: {}, fewest: 4, most: 5 },
  { fields: { rollout: { surge: 3 } }, fewest: 4, most: 7 },
  { fields: { rollout: { surge: 0 } }, fewest: 3, most: 4 },
  { fields: { instances: 1 }, fewest: 1, most: 2 },
  { fields: { instances: 5, memory: '300MB' }, fewest: 5, most: 6 },
  { fields: { memory: '500MB', rollout: { surge: 0 } }, fewest: 3, most: 4 },
  { fields: { instances: 1, volumes: { data: 'data' } }, fewest: 0, most: 1 },
])('an update with $fields keeps $fewest serving, and runs $most at most', ({ fields, fewest, most }) => {
  const cluster = live(twoCells(), web('v1', fields));
  expect(cluster.plan(web('v2', fields)).fit).toMatchObject([{ name: 'web', fitting: fields.instances ?? 4 }]);
  cluster.apply(web('v2', fields));
  expect(cluster.rollOutCounting()).toEqual({ fewest, most });
  expect(cluster.status()).toMatchObject({ state: 'healthy', revision: 2 });
});

test('on a full cluster an update stops nothing, as its plan says, and is undone at its deadline', () => {
  const cluster = live(twoCells(), web('v1', { memory: '500MB' }));
  const update = web('v2', { memory: '500MB' });
  expect(cluster.plan(update).fit).toEqual([
    { name: 'web', needed: 4, fitting: 0, obstacle: 'insufficient resources: memory' },
  ]);
  cluster.apply(update);
  cluster.pass(599);
  expect(cluster.status().state).toBe('deploying');
  cluster.pass(2);
  expect(cluster.rollOutCounting().fewest).toBe(4);
  expect(cluster.status().revisions[1]).toMatchObject({
    state: 'failed',
    reason: expect.stringMatching(/10m: it found no cell/),
  });
});

test('a plan names what differs, and changes nothing', () => {
  const cluster = live(twoCells(), { ...web('v1', { env: { A: 'old' } }), jobs: { gone: { command: 'x' } } });
  const written = cluster.changes.length;
  const { changes, fit } = cluster.plan(web('v1', { env: { A: 'new' }, instances: 9, memory: '250MB' }));
  expect(changes).toEqual([
    {
      kind: 'service',
      name: 'web',
      change: 'changed',
      fields: [
        { key: 'instances', change: 'changed', before: '4', after: '9' },
        { key: 'memory', change: 'added', after: '250MB' },
        { key: 'env.A', change: 'changed' },
      ],
    },
    { kind: 'job', name: 'gone', change: 'removed', fields: [] },
  ]);
  expect([fit, cluster.changes.length]).toMatchObject([[{ needed: 9, fitting: 8 }], written]);
});

test('the deadline counts from the last progress, and never ends a first deploy unless it is set', () => {
  const world = live(oneCell(), web('v1'));
  world.apply(web('v2', { rollout: { deadline: '10s', watch: 0 } }));
  for (let step = 0; step < 2; step++) {
    world.pass(9);
    world.start();
  }
  expect(world.status().state).toBe('deploying');
  world.pass(11);
  expect(world.status().services).toMatchObject([{ revision: 1, previous: 2, rollout: { phase: 'undoing' } }]);
  world.obey();
  expect(world.desired()).toEqual(['web@1×4']);

  const first = oneCell();
  first.apply(web('v1', { memory: '600MB' }));
  first.pass(86_400);
  expect(first.status().state).toBe('deploying');
});

test.each([
  { crashes: false, want: ['web@1×2', 'web@2×3'] },
  { crashes: true, want: ['web@1×4'] },
])('canaries must outlast their checks before any old instance stops (crashes: $crashes)', ({ crashes, want }) => {
  const world = live(oneCell(), web('v1'));
  world.apply(web('v2', { rollout: { canaries: 2, deadline: '5s' }, health: { interval: '4s' } }));
  world.obey();
  world.pass(11);
  expect([world.desired(), world.status().services[0].rollout]).toEqual([['web@1×4', 'web@2×2'], { phase: 'canary' }]);
  if (crashes) world.crash(world.instances().at(-1));
  world.pass(2);
  expect(world.desired()).toEqual(want);
});

test('an old instance that is down does not hold up the update that mends it', () => {
  const world = live(oneCell(), web('v1'));
  const first = () => world.instances().find(({ index }) => index === 0);
  while (first()) world.crash(first());
  live(world, web('v2'));
  expect(world.desired()).toEqual(['web@2×4']);
});

test('a drain in mid-rollout keeps the minimum', () => {
  const cluster = live(twoCells(), web('v1'));
  cluster.apply(web('v2'));
  cluster.report(
    cluster.copies().find(({ state }) => state === 'CLAIMED'),
    'running',
  );
  cluster.decide((state) => setDrain(state, 'a', { force: false }));
  expect(cluster.rollOutCounting().fewest).toBe(4);
  expect([cluster.status().revision, cluster.copies().map(({ cellId }) => cellId)]).toEqual([2, ['b', 'b', 'b', 'b']]);
});

test('a broken update of a service with volumes is undone, with never two copies', () => {
  const db = (command, volume) => web(command, { instances: 1, volumes: { [volume]: 'data' } });
  const world = live(oneCell(), db('v1', 'data'));
  world.apply(db('v2', 'renamed'));
  expect(world.instances()).toMatchObject([{ stopping: true }]);
  world.finishStopping();
  world.crash(world.instances()[0]);
  expect(world.instances()).toHaveLength(1);
  world.obey();
  expect([world.desired(), world.status().state]).toEqual([['web@1×1'], 'healthy']);
  expect(new Set(world.ordered.map(({ policy }) => policy.hostPort)).size).toBe(1);
  expect(world.ordered[0].policy).toMatchObject({
    hostPort: expect.toSatisfy((port) => port >= 20_000),
    volumes: [{ id: 'shop/web/data' }],
  });
  expect(world.ask(scale, { service: 'web', instances: 2 }).message).toContain('has volumes');
});

test('rollback and restart are deploys, which keep the number of instances and say who made them', () => {
  const world = live(oneCell(), web('v1'));
  expect(world.ask(rollBack).message).toContain('no earlier revision');
  live(world, web('v2'));
  world.ask(scale, { service: 'web', instances: 2 });
  world.ask(rollBack, { by: 'ana' });
  expect(world.ask(restart).message).toContain('is deploying');
  world.rollOut();
  world.ask(restart, { service: 'web' });
  world.rollOut();
  expect([world.desired(), world.ordered.at(-1).action.runAction.args]).toEqual([['web@4×2'], ['-c', 'v1']]);
  expect(world.status().revisions.slice(2)).toMatchObject([
    { cause: 'rollback to revision 1', by: 'ana' },
    { cause: 'restart of web', changed: ['web'], state: 'live' },
  ]);
});

test('a deploy from before a hold waits for the resume', () => {
  const world = live(oneCell(), web('v1'));
  world.apply(web('v2'));
  world.decide((state, context) => beginHold(state, 'restore', context));
  world.start();
  world.pass(3600);
  expect([world.desired(), world.status().deploy.waitingFor]).toEqual([['web@1×4', 'web@2×1'], 'skep resume']);
  world.decide(endHold);
  world.obey();
  expect(world.desired()).toEqual(['web@2×4']);
});

test('whatever is applied, rolled back or crashes as it starts, four serve, and in the end one revision does', () => {
  const rollout = fc.record({ surge: fc.integer({ min: 1, max: 5 }), canaries: fc.nat(2) });
  const step = fc.oneof(
    fc.tuple(fc.constantFrom('a', 'b', 'c'), rollout).map(
      ([command, rollout]) =>
        (world) =>
          world.apply(web(command, { rollout })),
    ),
    { weight: 3, arbitrary: fc.nat(2).map((at) => (world) => world.start(starting(world).slice(at, at + 1))) },
    fc.nat(2).map((at) => (world) => starting(world)[at] && world.crash(starting(world)[at])),
    fc.constantFrom(
      (world) => world.pass(31),
      (world) => world.restart(),
      (world) => world.finishStopping(),
      (world) => world.ask(rollBack),
      (world) => world.ask(restart),
    ),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
      const world = live(oneCell(), web('a'));
      for (const take of steps) {
        take(world);
        expect(world.instances().filter(({ routable }) => routable).length).toBeGreaterThanOrEqual(4);
      }
      live(world, web('last'));
      expect([world.status().state, world.desired().length, world.instances().length]).toEqual(['healthy', 1, 4]);
    }),
    { numRuns: 60 },
  );
});
