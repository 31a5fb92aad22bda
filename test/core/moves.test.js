import { expect, test } from 'vitest';
import { convergeLrps } from '../../src/core/convergence/lrps.js';
import { removeLrp } from '../../src/core/lrps/desired.js';
import { drainStatus, previewDrain, setDrain } from '../../src/core/moves/drain.js';
import { planRebalance } from '../../src/core/moves/rebalance-plan.js';
import { beginRebalance, latestRebalance } from '../../src/core/moves/rebalancing.js';
import { removeCell } from '../../src/core/moves/removal.js';
import { DesiredLRP_UpdateStrategy } from '../../src/model/schemas.js';
import { setTraits } from '../support/traits.js';
import { World } from '../support/world.js';

const WITH_VOLUME = { policy: { volumes: [{ id: 'shop/db/data', path: 'data' }] } };

/** `web` runs on a, and the other cells are empty. */
function onA(fields, ...others) {
  const world = new World();
  world.join('a');
  world.desire('web', fields);
  world.obey();
  for (const id of others) world.join(id);
  world.takeOrders();
  return world;
}

const drain = (world, how = {}) => world.decide((state) => setDrain(state, 'a', { force: false, ...how }));
const uncordon = (world) => world.decide((state) => setDrain(state, 'a', undefined));
const details = ({ items }) => items.map(({ detail }) => detail);

test('a drain stops the original only when its replacement is routable', () => {
  const world = onA({}, 'b');
  drain(world);
  world.report(world.copies()[0], 'running', { routable: false });
  expect([world.show(), world.takeOrders()]).toEqual([['0 RUNNING on b', '0 RUNNING on a (evacuating)'], ['b: run']]);
  world.report(world.copies()[0], 'running', { routable: true });
  expect(world.takeOrders()).toEqual(['a: stop']);
  world.obey();
  expect([world.show(), details(drainStatus(world.state, 'a'))]).toEqual([['0 RUNNING on b'], []]);
});

test('a drain with nowhere to go waits and says why, and uncordon restarts nothing', () => {
  const world = onA();
  const [original] = world.copies();
  drain(world);
  world.pass(86_400);
  expect(details(drainStatus(world.state, 'a'))).toEqual([
    'its replacement cannot be placed: every compatible cell is drained',
  ]);
  uncordon(world);
  expect([world.show(), world.copies()[0].instanceGuid, world.takeOrders()]).toEqual([
    ['0 RUNNING on a'],
    original.instanceGuid,
    [],
  ]);
});

test('a drain lets tasks finish, until its deadline', () => {
  const world = onA();
  world.desireTask('job');
  world.takeOrders();
  drain(world, { deadlineNs: String(world.nowNs + 60_000_000_000n) });
  world.pass(59);
  expect(world.takeOrders()).toEqual([]);
  world.pass(1);
  expect(world.takeOrders()).toEqual(['a: stop', 'a: stop']);
  expect(world.state.tasks.get('job').message.failureReason).toBe('the drain of a reached its deadline');
});

test('a dry run says where each would go, and changes nothing', () => {
  const world = onA({ instances: 3, memoryMb: 300 });
  world.join('b', { capacity: { memoryMb: 600 } });
  const changes = world.changes.length;
  expect(details(previewDrain(world.state, 'a')).sort()).toEqual([
    'would fit nowhere: insufficient resources: memory',
    'would move to b',
    'would move to b',
  ]);
  expect(world.changes).toHaveLength(changes);
});

test('an LRP that forbids overlap moves one instance at a time, stopping first', () => {
  const world = onA({ instances: 2, updateStrategy: DesiredLRP_UpdateStrategy.RECREATE }, 'b');
  drain(world);
  expect(world.show()).toEqual(['0 RUNNING on a (stopping)', '1 RUNNING on a']);
  world.obey();
  expect(world.show()).toEqual(['0 RUNNING on b', '1 RUNNING on b']);
});

test.each([
  { tolerate: [], want: ['0 RUNNING on b'] },
  { tolerate: ['broken'], want: ['0 RUNNING on a'] },
])('a NoExecute taint, tolerating $tolerate', ({ tolerate, want }) => {
  const world = onA({ policy: { placement: { tolerate } } }, 'b');
  setTraits(world, 'a', { taints: [{ key: 'broken', effect: 'NoExecute' }] });
  world.obey();
  expect(world.show()).toEqual(want);
});

test('a rebalance moves one at a time until the cells are even, and a second finds nothing', () => {
  const world = onA({ instances: 6 }, 'b', 'c');
  world.decide(beginRebalance);
  expect(world.copies()).toHaveLength(7);
  world.obey();
  expect(
    world
      .copies()
      .map(({ cellId }) => cellId)
      .sort()
      .join(''),
  ).toBe('aabbcc');
  expect([latestRebalance(world.state).results, planRebalance(world.state)]).toEqual([Array(4).fill('moved'), []]);
});

test('a rebalance keeps the original when its replacement crashes', () => {
  const world = onA({ instances: 2 }, 'b');
  const before = world.copies().map(({ instanceGuid }) => instanceGuid);
  world.decide(beginRebalance);
  world.report(
    world.copies().find(({ cellId }) => cellId === 'b'),
    'completed',
    { failed: true },
  );
  expect(world.copies().map(({ instanceGuid }) => instanceGuid)).toEqual(before);
  expect(latestRebalance(world.state).results).toEqual(['called off, since it did not become healthy on b']);
});

test("a volume's next user waits for the last to stop, on the same cell", () => {
  const world = onA(WITH_VOLUME, 'b');
  world.desire('next', WITH_VOLUME);
  world.decide((state, context) => removeLrp(state, 'web', context));
  expect(world.copies('next')[0].placementError).toBe('waiting for its volumes, which another instance holds');
  world.obey();
  expect(world.show()).toEqual(['0 RUNNING on a']);
});

test('two users of a new volume are not placed side by side', () => {
  const world = new World();
  world.desire('web', { instances: 2, ...WITH_VOLUME });
  world.join('a');
  world.join('b');
  expect(world.show()).toEqual(['0 CLAIMED on a', '1 UNCLAIMED']);
});

test('a volume holds up a drain until it is forced, and stays where it is', () => {
  const world = onA(WITH_VOLUME, 'b');
  drain(world, { deadlineNs: '0' });
  expect(details(drainStatus(world.state, 'a'))).toEqual([
    'has volumes here; --move-volumes moves it with them, and --force stops it',
  ]);
  drain(world, { force: true });
  world.obey();
  expect(world.show()).toEqual(['0 UNCLAIMED']);
  uncordon(world);
  expect(world.show()).toEqual(['0 CLAIMED on a']);
});

test('an instance with volumes keeps its routes and is not replaced when its cell is lost, until the cell is removed', () => {
  const world = onA(WITH_VOLUME, 'b');
  const [original] = world.copies();
  world.lose('a');
  world.decide(convergeLrps);
  expect([world.show(), world.copies()[0].routable]).toEqual([['0 RUNNING on a'], true]);
  world.join('a', {}, { containers: [world.reportOf(original, 'running')] });
  expect(world.copies()[0]).toMatchObject({ instanceGuid: original.instanceGuid, routable: true });
  expect(world.decide((state, context) => removeCell(state, 'a', context)).error.message).toContain('is connected');
  world.lose('a');
  world.decide((state, context) => removeCell(state, 'a', context));
  world.obey();
  expect(world.show()).toEqual(['0 RUNNING on b']);
});

test('a cell that comes back with an empty data folder does not get the volume', () => {
  const world = onA(WITH_VOLUME);
  world.join('a', { folderId: 'another' }, { sameFolder: false });
  expect(world.copies()[0].placementError).toBe('waiting for the cell a, which has its volumes');
});
