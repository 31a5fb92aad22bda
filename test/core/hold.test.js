import { expect, test } from 'vitest';
import { unlinkCell } from '../../src/core/cells/cells.js';
import { beginHold, endHold } from '../../src/core/hold/hold.js';
import { isAheadOfStore, markOf, terms } from '../../src/core/hold/marks.js';
import { differences } from '../../src/core/views/hold.js';
import { Task_State } from '../../src/model/schemas.js';
import { World } from '../support/world.js';

const hold = (world) => world.decide((state, context) => beginHold(state, 'restore', context));
const markIn = (world) => markOf(...[...terms.all(world.state)][0]);

test('a mark from a later commit or from an unknown term shows that the store went back', () => {
  const [early, late] = [new World(), new World()];
  for (const world of [early, late]) world.join('a');
  late.desireTask('job');
  expect(isAheadOfStore(late.state, markIn(early))).toBe(false);
  expect(isAheadOfStore(late.state, markIn(late))).toBe(false);
  expect(isAheadOfStore(early.state, markIn(late))).toBe(true);
  expect(isAheadOfStore(new World().state, markIn(early))).toBe(true);
});

test('a restored pending task waits for resume, and a new one does not', () => {
  const world = new World();
  world.desireTask('restored');
  hold(world);
  world.pass(1);
  world.join('a');
  world.desireTask('new');
  expect(differences(world.state, world).pendingTasks).toEqual([{ guid: 'restored', name: 'restored' }]);
  expect(world.state.tasks.get('new').state).toBe(Task_State.Running);
  world.decide(endHold);
  expect(world.state.tasks.get('restored').state).toBe(Task_State.Running);
});

test('a restored pending task that a cell has finished gets its result, and is not run again', () => {
  const world = new World({ placement: false });
  world.desireTask('job');
  hold(world);
  world.join('a', {}, { containers: [world.reportOf(world.state.tasks.get('job'), 'completed', { result: '42' })] });
  expect(world.state.tasks.get('job').message).toMatchObject({ state: Task_State.Completed, result: '42' });
});

test('a restored running task that its cell no longer has is not ordered again, even after resume', () => {
  const world = new World();
  world.join('a');
  world.desireTask('job');
  world.decide((state) => unlinkCell(state, 'a'));
  hold(world);
  world.decide(endHold);
  world.takeOrders();
  world.join('a');
  expect(world.takeOrders()).not.toContain('a: run');
  expect(world.state.tasks.get('job').message.failed).toBe(true);
});

test('what runs unknown to the store is listed', () => {
  const world = new World();
  hold(world);
  const newer = { processGuid: 'newer', index: 2, domain: 'skep', instanceGuid: 'x' };
  world.join('a', {}, { containers: [world.reportOf(newer, 'running')] });
  expect(differences(world.state, world).unexpected).toEqual([{ cell: 'a', name: 'newer', index: 2 }]);
});

test('what was told to stop during the hold is listed, once', () => {
  const world = new World({ cells: { a: {} } });
  world.apply({ services: { web: { command: 'x' } } });
  world.rollOut();
  hold(world);
  world.apply({ services: { web: { command: 'x', instances: 0 } } });
  const listed = [{ cell: 'a', name: expect.stringContaining('shop/web'), index: 0 }];
  expect(differences(world.state, world).unexpected).toEqual(listed);
  world.join('a', {}, { containers: world.instances().map((copy) => world.reportOf(copy, 'running')) });
  expect(differences(world.state, world).unexpected).toEqual(listed);
});

test('a restored pending task is not run again if a cell has a later attempt than the store knows of', () => {
  const world = new World({ placement: false });
  world.desireTask('job');
  hold(world);
  const laterAttempt = world.state.tasks.get('job').with({ rejectionCount: 2 });
  world.join('a', {}, { containers: [world.reportOf(laterAttempt, 'completed', { result: '42' })] });
  expect(world.state.tasks.get('job').message).toMatchObject({ state: Task_State.Completed, result: '42' });
});
