import { expect, test } from 'vitest';
import { ConvergenceController } from '../../src/core/convergence/controller.js';
import { convergeLrps } from '../../src/core/convergence/lrps.js';
import { convergeTasks, DEFAULT_TASK_LIMITS } from '../../src/core/convergence/tasks.js';
import { upsertDomain } from '../../src/core/domains.js';
import { beginHold } from '../../src/core/hold/hold.js';
import { updateLrp } from '../../src/core/lrps/desired.js';
import { evacuateRunning } from '../../src/core/lrps/evacuation.js';
import { removeInstance } from '../../src/core/lrps/instances.js';
import { runningOf } from '../../src/core/lrps/transitions.js';
import { failTask, resolveTask } from '../../src/core/tasks/tasks.js';
import { explain } from '../../src/core/views/why.js';
import { create } from '../../src/model/messages.js';
import { Task_State } from '../../src/model/schemas.js';
import { World } from '../support/world.js';

function running(fields, cells = ['a']) {
  const world = new World();
  world.join(cells[0]);
  world.desire('web', fields);
  world.obey();
  for (const id of cells.slice(1)) world.join(id);
  world.takeOrders();
  return world;
}

const crash = (world) => world.report(world.copies()[0], 'completed', { failed: true, reason: 'Exited with status 1' });

test('a crashed instance is placed again with no time passing, twice, and then backs off', () => {
  const world = running();
  crash(world);
  crash(world);
  expect(world.takeOrders()).toEqual(['a: forget', 'a: run', 'a: forget', 'a: run']);
  for (const seconds of [30, 60, 120]) {
    crash(world);
    world.pass(seconds - 1);
    expect(world.show()).toEqual(['0 CRASHED']);
    world.pass(1);
    expect(world.show()).toEqual(['0 CLAIMED on a']);
  }
});

test.each([
  { policy: undefined, want: '0 CRASHED' },
  { policy: { maxBackoffMs: 60_000 }, want: '0 CLAIMED on a' },
])("after 200 crashes Diego's rule gives up, and an app's does not: $want", ({ policy, want }) => {
  const world = running({ policy });
  for (let crashes = 0; crashes < 200; crashes++) {
    crash(world);
    world.pass(policy ? 60 : 16 * 60);
  }
  expect(world.show()).toEqual([want]);
});

test('five minutes of running forget earlier crashes', () => {
  const world = running();
  crash(world);
  crash(world);
  world.obey();
  world.pass(301);
  crash(world);
  expect(world.copies()[0].crashCount).toBe(1);
});

test('a pass creates a missing index', () => {
  const world = running({ instances: 2 });
  world.decide((state) => removeInstance(state, { processGuid: 'web', index: 1 }, undefined));
  world.decide(convergeLrps);
  expect(world.show()).toEqual(['0 RUNNING on a', '1 CLAIMED on a']);
});

test('an instance that nobody desires is adopted, and stopped only while its domain is fresh', () => {
  const world = new World();
  const stranger = { processGuid: 'old', index: 0, domain: 'test', instanceGuid: 'survivor' };
  world.decide((state, context) => upsertDomain(state, 'test', 10, context));
  world.pass(10);
  world.join('a', {}, { containers: [world.reportOf(stranger, 'running')] });
  world.decide(convergeLrps);
  expect([world.show(), world.takeOrders()]).toEqual([['0 RUNNING on a'], []]);
  world.decide((state, context) => upsertDomain(state, 'test', 10, context));
  world.decide(convergeLrps);
  expect([world.show(), world.takeOrders()]).toEqual([['0 RUNNING on a (stopping)'], ['a: stop']]);
});

test.each([
  { when: 'its room was given away', web: '0 UNCLAIMED', orders: ['a: run', 'a: stop'] },
  { when: 'what took its room has ended', ended: true, web: '0 RUNNING on a', orders: ['a: forget'] },
  { when: 'the cluster is on hold', held: true, web: '0 RUNNING on a', orders: ['a: run'] },
])('a survivor without a record when $when: $web', ({ ended, held, web, orders }) => {
  const world = new World();
  world.join('a');
  world.desire('other', { memoryMb: 600 });
  world.desire('web', { memoryMb: 600 });
  if (held) world.decide((state, context) => beginHold(state, 'restore', context));
  world.takeOrders();
  const survivor = { processGuid: 'web', index: 0, domain: 'test', instanceGuid: 'survivor' };
  const others = ended ? [world.reportOf(world.copies('other')[0], 'completed')] : [];
  world.join('a', {}, { containers: [world.reportOf(survivor, 'running'), ...others] });
  expect([world.show('web'), world.takeOrders()]).toEqual([[web], orders]);
});

test.each([
  { when: 'before it links', atLink: 'running', moved: { ports: [{ containerPort: 80, hostPort: 62000 }] } },
  { when: 'after it links', atLink: 'starting', moved: { ports: [{ containerPort: 80, hostPort: 62000 }] } },
  { when: 'at another address', atLink: 'running', moved: { instanceAddress: '10.216.128.28' } },
])('an instance that its cell makes anew after a power cut, $when, is routed where it now is', ({ atLink, moved }) => {
  const world = running();
  const [copy] = world.copies();
  const network = { ...world.reportOf(copy, 'running').network, ...moved };
  world.join('a', {}, { containers: [world.reportOf(copy, atLink, { network })] });
  if (atLink === 'starting') world.report(copy, 'running', { network });
  expect(world.copies()[0].message.actualLrpNetInfo).toMatchObject(network);
});

test('an index that is scaled away and back while it stops is replaced when it has stopped', () => {
  const world = running();
  for (const instances of [0, 1]) {
    world.decide((state, context) => updateLrp(state, 'web', create('DesiredLRPUpdate', { instances }), context));
  }
  expect(world.copies()[0].routable).toBe(false);
  world.obey();
  expect([world.show(), world.copies()[0].crashCount]).toEqual([['0 RUNNING on a'], 0]);
});

test('new metric tags and internal routes reach running instances', () => {
  const world = running();
  const routes = { routes: { 'internal-router': Buffer.from('[{"hostname":"web.internal"}]') } };
  const update = create('DesiredLRPUpdate', { routes, metricTags: { n: { dynamic: 1 }, s: { static: 'x' } } });
  world.decide((state, context) => updateLrp(state, 'web', update, context));
  expect(world.copies()[0].message).toMatchObject({
    metricTags: { n: '0', s: 'x' },
    actualLrpInternalRoutes: [{ hostname: 'web.internal' }],
  });
});

test("a lost cell's instance is suspect until its replacement runs, and a late original is stopped", () => {
  const world = running({}, ['a', 'b']);
  const [original] = world.copies();
  world.lose('a');
  expect(world.show()).toEqual(['0 CLAIMED on b', '0 RUNNING on a (suspect)']);
  world.obey();
  expect(explain(world.state, 'web', world.nowNs)[0].instances).toEqual([
    { index: 0, cell: 'b', cause: 'replaced because its cell a was lost' },
  ]);
  world.takeOrders();
  world.join('a', {}, { containers: [world.reportOf(original, 'running')] });
  expect([world.show(), world.takeOrders()]).toEqual([['0 RUNNING on b'], ['a: stop']]);
});

test('a cell that returns before the replacement runs keeps its instance', () => {
  const world = running({}, ['a', 'b']);
  const [original] = world.copies();
  world.lose('a');
  world.takeOrders();
  world.join('a', {}, { containers: [world.reportOf(original, 'running')] });
  expect([world.show(), world.takeOrders()]).toEqual([['0 RUNNING on a'], ['b: stop']]);
});

test("when the replacement's cell is lost too, the first suspect stays", () => {
  const world = running({}, ['a', 'b']);
  world.lose('a');
  world.lose('b');
  expect(world.show()).toEqual(['0 UNCLAIMED', '0 RUNNING on a (suspect)']);
});

test('an evacuating copy with a lifetime, as 2016 clients ask for, expires', () => {
  const world = running();
  const [copy] = world.copies();
  world.decide((state, context) =>
    evacuateRunning(state, { key: copy, holder: copy, running: runningOf(copy), ttl: 60n }, context),
  );
  world.pass(59);
  world.decide(convergeLrps);
  expect(world.copies()).toHaveLength(2);
  world.pass(1);
  world.decide(convergeLrps);
  expect(world.show()).toEqual(['0 CLAIMED on a']);
});

test.each([
  { sameFolder: true, want: { state: Task_State.Running }, orders: ['a: run'] },
  { sameFolder: false, want: { failed: true, failureReason: 'task container does not exist' }, orders: ['a: stop'] },
])("a task's lost order is repeated only to the same data folder: $sameFolder", ({ sameFolder, want, orders }) => {
  const world = running({ instances: 0 });
  world.desireTask('job');
  world.takeOrders();
  world.join('a', {}, { sameFolder });
  expect(world.state.tasks.get('job').message).toMatchObject(want);
  expect(world.takeOrders()).toEqual(orders);
});

test("a lost cell's task fails and never runs again, whatever the cell says later", () => {
  const world = running({ instances: 0 });
  world.desireTask('job');
  const task = world.state.tasks.get('job');
  world.join('b');
  world.takeOrders();
  world.lose('a');
  world.join('a', {}, { containers: [world.reportOf(task, 'completed')] });
  expect(world.state.tasks.get('job').message).toMatchObject({
    failed: true,
    failureReason: 'cell disappeared before completion',
  });
  expect(world.takeOrders()).toEqual(['a: forget']);
});

test('a task that could not begin is placed again under another container id', () => {
  const world = running({ instances: 0 });
  world.desireTask('job');
  const first = world.state.tasks.get('job');
  for (let repeat = 0; repeat < 2; repeat++)
    world.report(first, 'completed', { failed: true, retryable: true, reason: 'no cache' });
  expect(world.state.tasks.get('job')).toMatchObject({ state: Task_State.Running, rejectionCount: 1 });
  expect(world.state.tasks.get('job').containerId).not.toBe(first.containerId);
});

test.each([
  { from: 'Pending', seconds: 1799, want: 'Pending' },
  { from: 'Pending', seconds: 1800, want: 'Completed', callsBack: true },
  { from: 'Completed', seconds: 29, want: 'Completed' },
  { from: 'Completed', seconds: 30, want: 'Completed', callsBack: true },
  { from: 'Completed', seconds: 120, want: undefined },
  { from: 'Resolving', seconds: 29, want: 'Resolving' },
  { from: 'Resolving', seconds: 30, want: 'Completed', callsBack: true },
  { from: 'Resolving', seconds: 120, want: undefined },
])('a task that has been $from for $seconds s becomes $want', ({ from, seconds, want, callsBack = false }) => {
  const world = new World({ placement: false });
  world.desireTask('job', { completionCallbackUrl: 'http://127.0.0.1:1/' });
  if (from !== 'Pending') world.decide((state, context) => failTask(state, 'job', 'no', context));
  if (from === 'Resolving') world.decide((state, context) => resolveTask(state, 'job', context));
  world.effects.length = 0;
  world.pass(seconds);
  world.decide(convergeTasks(DEFAULT_TASK_LIMITS));
  expect([Task_State[world.state.tasks.get('job')?.state], world.effects.length > 0]).toEqual([want, callsBack]);
});

test("a lost cell's work is converged in one decision, and so needs one auction rather than one for each instance", () => {
  const world = new World({ convergence: false });
  world.join('a');
  world.desire('web', { instances: 20 });
  world.desireTask('job');
  world.obey();
  world.lose('a');
  const controller = new ConvergenceController(world.state);
  // Twice, as when a cell is lost and then removed: a record must not be decided about twice in one go.
  for (const change of [...world.changes, ...world.changes]) controller.notice(change, world.state);
  expect(controller.step(world.state, world.context).changes).toHaveLength(21);
  expect(controller.step(world.state, world.context)).toBeUndefined();
});
