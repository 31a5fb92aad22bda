// What skep says about Diego's cells and their work.
import { describe, expect, test } from 'vitest';
import { noSuchApp } from '../../src/core/apps/refusals.js';
import { beginHold } from '../../src/core/hold/hold.js';
import { failInstance, retireInstance } from '../../src/core/lrps/instances.js';
import { instanceRow } from '../../src/core/overview/rows.js';
import { totalsOf } from '../../src/core/overview/totals.js';
import { listProblems } from '../../src/core/problems/list.js';
import { rejectTask } from '../../src/core/tasks/tasks.js';
import { summariseCells } from '../../src/core/views/cells.js';
import { differences } from '../../src/core/views/hold.js';
import { explain } from '../../src/core/views/why.js';
import { create } from '../../src/model/messages.js';
import { Diego, FS, runningOnRep, WEB } from '../support/diego-world.js';

const problemsIn = (world) => listProblems(world.state, {}).problems;
const why = (world, name = 'web') => explain(world.state, name, world.nowNs)[0];
const findNoPlace = (world) =>
  world.decide((state, context) => failInstance(state, WEB, 'insufficient resources: memory', context));

test('an instance that ran before its LRP was desired counts from then on, and nothing happens to it', () => {
  const world = new Diego();
  world.run('r1');
  const { bytes } = world.state.slot('web', 0).ordinary;
  world.desire('web', { ...FS, memoryMb: 64, diskMb: 32 });
  expect([world.state.slot('web', 0).ordinary.bytes, world.sent()]).toEqual([bytes, []]);
  world.failOver();
  expect(summariseCells(world.state)[0].used).toMatchObject({ containers: 1, memoryMb: 64, diskMb: 32 });
});

test.each([
  [{ hostPort: 61001, hostTlsProxyPort: 61002 }, '10.0.0.1:61001'],
  [{ hostTlsProxyPort: 61002 }, '10.0.0.1:61002'],
  [{}, undefined],
])('the address of an instance with the ports %j is %s', (ports, address) => {
  const world = new Diego();
  const mapping = create('PortMapping', { containerPort: 8080, ...ports });
  world.run('r1', { netInfo: create('ActualLRPNetInfo', { address: '10.0.0.1', ports: [mapping] }) });
  expect(instanceRow(world.state, world.state.slot('web', 0).ordinary).address).toBe(address);
});

describe('work that has no place', () => {
  test("is not explained by skep's own cells if it is the auctioneer's", () => {
    const world = new Diego({ cells: { own: {} } });
    world.desire('web', FS);
    findNoPlace(world);
    world.desireTask('job', FS);
    world.decide((state, context) => rejectTask(state, 'job', { reason: 'insufficient resources: memory' }, context));
    expect(problemsIn(world).map(({ obstacles, remedy }) => [obstacles, remedy])).toEqual(
      Array(2).fill([undefined, expect.stringContaining('cfdot cell-states')]),
    );
  });

  test('has had none since the first auction that failed', () => {
    const world = new Diego();
    world.desire('web', FS);
    findNoPlace(world);
    const [{ since }] = problemsIn(world);
    world.pass(30);
    findNoPlace(world);
    expect(problemsIn(world)).toMatchObject([{ since }]);
  });

  test.each([
    [true, "are Diego's, which run no app"],
    [false, '--auctioneer-url'],
  ])('is not told that a cluster of reps has no cells (auctioneer: %s)', (auctioneer, words) => {
    const world = new Diego({ auctioneer });
    world.desire('web', auctioneer ? { ...FS, policy: create('Policy') } : FS);
    const [{ problem, fix }] = why(world).obstacles;
    expect(`${problem}; ${fix}`).toContain(words);
  });
});

test("without Locket, a rep's work is out of reach and its room is not on offer", () => {
  const world = runningOnRep();
  world.register('r1', { capacity: { memory_mb: 1024 } });
  expect(totalsOf(world.state)).toMatchObject({ instances: { running: 1 }, capacity: { memoryMb: 1024 } });
  world.reload();
  expect(totalsOf(world.state)).toMatchObject({ instances: { running: 0, unreachable: 1 }, capacity: { memoryMb: 0 } });
  expect(why(world)).toMatchObject({ running: 0, instances: [{ cause: expect.stringContaining('not connected') }] });
  world.decide((state, context) => beginHold(state, 'restore', context));
  expect(differences(world.state, world).silentCells).toEqual(['r1']);
});

test('an instance that its rep has yet to stop says so, and a hold lists it', () => {
  const world = runningOnRep();
  world.decide((state, context) => retireInstance(state, WEB, context));
  expect(why(world).instances).toMatchObject([{ cause: expect.stringContaining('its rep is told every 30 s') }]);
  world.decide((state, context) => beginHold(state, 'restore', context));
  expect(why(world).instances).toMatchObject([{ cause: expect.stringContaining('skep resume') }]);
  expect(differences(world.state, world).unexpected).toEqual([{ cell: 'r1', name: 'web', index: 0 }]);
});

test('a command for apps that is given raw work says what that is', () => {
  const world = runningOnRep();
  world.desireTask('job', FS);
  const words = (name) => noSuchApp(world.state, name).error.naming?.message;
  expect(['web', 'job', 'other'].map(words)).toEqual([
    expect.stringContaining('`skep lrp instances web`'),
    expect.stringContaining('`skep task get job`'),
    undefined,
  ]);
});
