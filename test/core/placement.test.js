import { expect, test } from 'vitest';
import { unlinkCell } from '../../src/core/cells/cells.js';
import { removeLrp } from '../../src/core/lrps/desired.js';
import { explain } from '../../src/core/views/why.js';
import { Task_State } from '../../src/model/schemas.js';
import { setTraits } from '../support/traits.js';
import { World } from '../support/world.js';

const countBy = (items, key) =>
  items.reduce((counts, item) => ({ ...counts, [key(item)]: (counts[key(item)] ?? 0) + 1 }), {});
const placing = (placement) => ({ policy: { placement } });

test.each([6, 60])('%i instances spread evenly over zones, and then over their cells', (instances) => {
  const world = new World();
  for (const id of ['a1', 'a2', 'a3', 'b1']) world.join(id, { zone: id[0] });
  world.desire('web', { instances });
  const sixth = instances / 6;
  expect(countBy(world.copies(), ({ cellId }) => cellId)).toEqual({ a1: sixth, a2: sixth, a3: sixth, b1: 3 * sixth });
});

test('a fuller zone is used only when nothing fits in the emptier one', () => {
  const world = new World();
  world.join('big', { zone: 'a' });
  world.join('small', { zone: 'b', capacity: { memoryMb: 100 } });
  world.desire('web', { instances: 5, memoryMb: 100 });
  expect(countBy(world.copies(), ({ cellId }) => cellId)).toEqual({ big: 4, small: 1 });
});

test('unrelated work goes to the emptiest cell', () => {
  const world = new World();
  world.join('a');
  world.desire('first', { memoryMb: 500 });
  world.obey();
  world.join('b');
  world.desire('second', { memoryMb: 10 });
  expect(world.show('second')).toEqual(['0 CLAIMED on b']);
});

test.each([
  {
    cell: undefined,
    work: {},
    error: 'unable to communicate to compatible cells',
    problem: 'the cluster has no cells',
  },
  {
    cell: {},
    work: { rootFs: 'preloaded:jammy' },
    error: 'found no compatible cell for required rootfs',
    problem: 'has no stack "jammy"',
  },
  {
    cell: { noContainers: 'not root' },
    work: { rootFs: 'docker:///busybox' },
    error: 'found no compatible cell for required rootfs',
    problem: 'does not run docker images (it runs no containers: not root)',
  },
  {
    cell: {},
    work: { volumeMounts: [{ driver: 'nfs' }] },
    error: 'found no compatible cell with required volume drivers',
    problem: 'has no volume drivers',
  },
  {
    cell: { tags: ['gpu'] },
    work: {},
    error: 'found no compatible cell with no placement tags',
    problem: 'is reserved for the tag gpu',
  },
  {
    cell: { tags: ['a', 'b'] },
    work: { placementTags: ['a', 'b', 'c'] },
    error: 'found no compatible cell with placement tags "a", "b" and "c"',
    problem: 'lacks the tag c',
  },
  {
    cell: { labels: { disk: 'hdd' } },
    work: placing({ labels: { disk: 'ssd' } }),
    error: 'found no compatible cell with labels disk=ssd',
    problem: 'lacks the label disk=ssd',
  },
  {
    cell: {},
    work: { memoryMb: 1001 },
    error: 'insufficient resources: memory',
    problem: 'too little memory: 1001MB needed, at most 1000MB free',
  },
  {
    cell: {},
    work: placing({ needs: { 'example.com/gpu': 1 } }),
    error: 'insufficient resources: example.com/gpu',
    problem: 'too little example.com/gpu: 1 needed, at most 0 free',
  },
])('what cannot be placed says why: $error', ({ cell, work, error, problem }) => {
  const world = new World();
  if (cell) world.join('a', cell);
  world.desire('web', work);
  const [{ reason, obstacles }] = explain(world.state, 'web', world.nowNs);
  expect({ reason, problems: obstacles.map((obstacle) => obstacle.problem) }).toEqual({
    reason: error,
    problems: [problem],
  });
});

test.each([
  ['it lacks busybox-static', 'run `apt-get install busybox-static` there, and restart the cell'],
  ['it lacks runc, nftables', 'run `apt-get install runc nftables` there, and restart the cell'],
  ['it does not run as root', 'run the cell as root'],
  ['it lacks CAP_SYS_ADMIN or CAP_NET_ADMIN', 'run the cell as root, with all capabilities'],
  ['its --runc, /opt/runc, is not a program', 'correct --runc, and restart the cell'],
])('the fix for a cell without containers follows its reason: %s', (noContainers, fix) => {
  const world = new World();
  world.join('a', { noContainers });
  world.desire('image', { rootFs: 'docker:///busybox' });
  expect(explain(world.state, 'image', world.nowNs)[0].obstacles).toMatchObject([{ fix }]);
});

test('the error names only what every cell lacks, and `why` names the rest', () => {
  const world = new World();
  world.join('a', { capacity: { memoryMb: 10 } });
  for (let n = 0; n < 8; n++) world.join(`b${n}`, { capacity: { diskMb: 10 } });
  world.desire('web', { memoryMb: 100, diskMb: 100 });
  expect(explain(world.state, 'web', world.nowNs)[0]).toMatchObject({
    reason: 'insufficient resources',
    obstacles: [{ cellCount: 8, cells: ['b0', 'b1', 'b2', 'b3', 'b4'] }, { cells: ['a'] }],
  });
});

test('room counts as free only when the cell has stopped what held it, and is then used at once', () => {
  const world = new World();
  world.join('a');
  world.desire('old', { memoryMb: 800 });
  world.desire('new', { memoryMb: 800 });
  world.decide((state, context) => removeLrp(state, 'old', context));
  expect(world.show('new')).toEqual(['0 UNCLAIMED']);
  world.report(world.copies('old')[0], 'completed', { stopped: true });
  expect(world.show()).toEqual(['0 CLAIMED on a']);
});

test('extended resources are counted, and new capacity places what waited', () => {
  const world = new World();
  world.join('a');
  world.desire('train', { instances: 3, ...placing({ needs: { 'example.com/gpu': 1 } }) });
  setTraits(world, 'a', { resources: { 'example.com/gpu': 2 } });
  expect(countBy(world.copies(), ({ state }) => state)).toEqual({ CLAIMED: 2, UNCLAIMED: 1 });
});

test.each([
  { effect: 'NoSchedule', tolerate: [], want: { b: 2, '': 2 } },
  { effect: 'NoSchedule', tolerate: ['slow'], want: { a: 2, b: 2 } },
  { effect: 'PreferNoSchedule', tolerate: [], instances: 3, want: { a: 1, b: 2 } },
  { effect: 'PreferNoSchedule', tolerate: [], instances: 2, want: { b: 2 } },
])('a $effect taint on a, tolerating $tolerate: $want', ({ effect, tolerate, instances = 4, want }) => {
  const world = new World();
  for (const id of ['a', 'b']) world.join(id, { zone: id });
  setTraits(world, 'a', { taints: [{ key: 'slow', effect }] });
  world.desire('web', { instances, memoryMb: 500, ...placing({ tolerate }) });
  expect(countBy(world.copies(), ({ cellId }) => cellId)).toEqual(want);
});

test('a cell without a link gets nothing, and is what the work waits for', () => {
  const world = new World();
  world.join('a');
  world.decide((state) => unlinkCell(state, 'a'));
  world.desire('web');
  expect(world.copies()[0].placementError).toBe('unable to communicate to compatible cells');
  world.join('a');
  expect(world.show()).toEqual(['0 CLAIMED on a']);
});

test("a raw task that fits nowhere fails after three retries, where an app's job waits", () => {
  const world = new World();
  world.join('a');
  world.desireTask('raw', { memoryMb: 2000 });
  world.desireTask('job', { memoryMb: 2000, policy: { waitForRoom: true } });
  for (let kick = 0; kick < 3; kick++) {
    expect(world.state.tasks.get('raw').rejectionCount).toBe(kick + 1);
    world.pass(30);
  }
  expect(world.state.tasks.get('raw').message).toMatchObject({
    failed: true,
    failureReason: 'insufficient resources: memory',
  });
  expect(world.state.tasks.get('job')).toMatchObject({
    state: Task_State.Pending,
    rejectionReason: 'insufficient resources: memory',
  });
  world.join('big', { capacity: { memoryMb: 4000 } });
  expect(world.state.tasks.get('job')).toMatchObject({ state: Task_State.Running, cellId: 'big' });
});

test('thousands of instances are created and placed in slices, and no cell is given too many', () => {
  const world = new World();
  for (let n = 0; n < 30; n++) world.join(`cell-${n}`);
  const first = world.desire('web', { instances: 3200 });
  expect(first.changes.length).toBeLessThan(1000);
  expect(world.state.process('web').tally).toMatchObject({ CLAIMED: 3000, UNCLAIMED: 200 });
});

test.each([
  { returning: ['a', 'b'], seconds: 0, want: { a: 1, b: 1 } },
  { returning: ['a'], seconds: 1, want: { '': 2 } },
  { returning: ['a'], seconds: 2, want: { a: 2 } },
])(
  'after a restart, placement waits a moment for cells: $returning after $seconds s',
  ({ returning, seconds, want }) => {
    const world = new World();
    for (const id of ['a', 'b']) world.join(id);
    world.reload();
    world.desire('web', { instances: 2 });
    for (const id of returning) world.join(id);
    world.pass(seconds);
    expect(countBy(world.copies(), ({ cellId }) => cellId)).toEqual(want);
  },
);
