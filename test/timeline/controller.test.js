import { expect, test } from 'vitest';
import { accept } from '../../src/core/decision.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { by, noting } from '../../src/core/notes.js';
import { deleteTask, resolveTask } from '../../src/core/tasks/tasks.js';
import { TimelineController } from '../../src/core/timeline/controller.js';
import { entries, findEvents } from '../../src/core/timeline/entries.js';
import { World } from '../support/world.js';

const DAY_SECONDS = 24 * 3600;
const ROOMY = { capacity: { containers: 5000 } };

const eventsIn = (world, query = {}) => findEvents(world.state, query).events;
const ofType = (world, wanted) => eventsIn(world).filter(({ type }) => type === wanted);
const note = (world, fields) =>
  world.decide(() => noting({ type: 'secret-set', level: 'change', message: 'set', ...fields }, accept()));

function runningWorld() {
  const world = new World();
  world.join('a');
  world.desire('web');
  world.obey();
  world.join('b');
  return world;
}

test('a crash has its exit code and last lines, without the credentials of a URL', () => {
  const world = runningWorld();
  const outcome = { failed: true, reason: 'cannot get https://me:hunter2@host/x', exitCode: 3 };
  world.report(world.copies()[0], 'completed', {
    ...outcome,
    lastLines: ['dialling postgres://me:hunter2@db', 'gone'],
  });
  expect(ofType(world, 'instance-crashed')).toMatchObject([
    { level: 'problem', processGuid: 'web', index: 0, cellId: 'a', exitCode: 3, lastLines: { 1: 'gone' } },
  ]);
  expect(JSON.stringify(eventsIn(world))).not.toContain('hunter2');
});

test('a drain names who asked for it, and the move that follows has its cause and no caller', () => {
  const world = runningWorld();
  world.decide(by('ops', (state) => setDrain(state, 'a', { force: false })));
  expect(eventsIn(world, { cell: 'a', level: 'change' }).slice(-2)).toMatchObject([
    { type: 'cell-draining', by: 'ops' },
    { type: 'instance-moving', cause: expect.stringContaining('drain'), by: undefined },
  ]);
});

test('a lost cell, its work, and work that fits nowhere are problems with causes', () => {
  const world = runningWorld();
  world.lose('a');
  world.desire('huge', { memoryMb: 9000 });
  expect(eventsIn(world, { level: 'problem' }).map(({ type, cause }) => `${type}: ${cause}`)).toEqual([
    'cell-lost: its heartbeats stopped',
    'instance-lost: its cell a was lost',
    'instance-unplaced: insufficient resources: memory',
  ]);
});

test('a thousand instances make a few events and a summary that counts the rest', () => {
  const world = new World();
  world.join('a', ROOMY);
  world.desire('web', { instances: 1200 });
  world.pass(6);
  const starts = ofType(world, 'instance-starting');
  expect(starts).toHaveLength(11);
  expect(starts.at(-1)).toMatchObject({ message: '1190 more instances starting', count: 1190, processGuid: 'web' });
});

test('a flood of different LRPs is counted, and hides no crash', () => {
  const world = runningWorld();
  for (let number = 0; number < 1000; number++) world.desire(`lrp-${number}`, { instances: 0 });
  world.report(world.copies()[0], 'completed', { failed: true, reason: 'gone' });
  world.pass(6);
  const desires = ofType(world, 'lrp-desired');
  expect(desires).toHaveLength(21);
  expect(desires.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(1001);
  expect(ofType(world, 'instance-crashed')).toHaveLength(1);
});

test('a finished task that a caller deletes names the caller, and a flood of them is counted', () => {
  const world = runningWorld();
  const finishAndDelete = (guid, as = (decide) => by('ann', decide)) => {
    world.desireTask(guid);
    world.obey();
    world.endTask(guid, 0);
    world.decide((state, context) => resolveTask(state, guid, context));
    world.decide(as((state) => deleteTask(state, guid)));
  };
  finishAndDelete('called-back', (decide) => decide);
  finishAndDelete('first');
  expect(ofType(world, 'task-deleted')).toMatchObject([{ taskGuid: 'first', by: 'ann', level: 'routine' }]);
  for (let number = 0; number < 40; number++) finishAndDelete(`task-${number}`);
  world.pass(6);
  expect(ofType(world, 'task-deleted').at(-1).message).toMatch(/^\d+ more tasks deleted$/);
});

test('each kind of event is bounded by itself', () => {
  const world = runningWorld();
  for (let number = 0; number < 2100; number++) note(world, { message: `number ${number}` });
  const kept = ofType(world, 'secret-set');
  expect([kept.length, kept[0].message]).toEqual([2000, 'number 100']);
  expect(ofType(world, 'cell-present')).toHaveLength(2);
});

test('old events go, and a controller that is made anew never uses an id again', () => {
  const world = runningWorld();
  const { lastId, events } = findEvents(world.state, {});
  world.pass(29 * DAY_SECONDS);
  expect(eventsIn(world)).toEqual(events);
  world.pass(2 * DAY_SECONDS);
  expect(entries.all(world.state).size).toBe(1);
  const successor = new TimelineController(world.state);
  for (const change of setDrain(world.state, 'a', {}).changes) successor.notice(change);
  expect(successor.step(world.state, world.context).changes.map(({ key, after }) => [key, after?.type])).toEqual([
    [String(lastId + 1), 'cell-draining'],
    [String(lastId), undefined],
  ]);
});

test.for([
  { query: { app: 'shop' }, want: ['first', 'third'] },
  { query: { app: 'shop', name: 'web' }, want: ['third'] },
  { query: { cell: 'a' }, want: ['second'] },
  { query: { since: '2027-01-15T09:01:00+01:00' }, want: ['second', 'third'] },
  { query: { until: '2027-01-15T08:01:00Z' }, want: ['first', 'second'] },
  { query: { limit: 1, before: 3 }, want: ['second'] },
  { query: { limit: 0 }, want: [] },
])('$query finds $want', ({ query, want }) => {
  const world = new World();
  for (const [message, fields] of Object.entries({
    first: { app: 'shop' },
    second: { cellId: 'a' },
    third: { app: 'shop', name: 'web' },
  })) {
    note(world, { message, ...fields });
    world.pass(60);
  }
  expect(eventsIn(world, query).map(({ message }) => message)).toEqual(want);
});
