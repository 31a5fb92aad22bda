import { expect, test } from 'vitest';
import { artifacts } from '../../../src/core/apps/artifacts.js';
import { remove } from '../../../src/core/apps/deploy/remove.js';
import { KEPT_RUNS } from '../../../src/core/apps/jobs/run-controller.js';
import { beginRun } from '../../../src/core/apps/jobs/runs.js';
import { runs } from '../../../src/core/apps/records.js';
import { convergeTasks, DEFAULT_TASK_LIMITS } from '../../../src/core/convergence/tasks.js';
import { accept } from '../../../src/core/decision.js';
import { oneCell } from '../../support/world.js';

const begin = (world, request) => world.decide((state, context) => beginRun(state, request, context));
const upload = (world, sha256) =>
  world.decide((state) => accept([artifacts.put(state, sha256, { blob: sha256, bytes: 1 })]));
const stored = (world) => [...artifacts.all(world.state).keys()];
const JOB = { jobs: { report: { command: 'report', source: '.', memory: '600MB' } } };

function worldWithJob() {
  const world = oneCell();
  upload(world, 'first');
  world.apply(JOB, { '.': 'first' });
  return world;
}

test("a run's exit code outlives its task and a restart, and its id starts nothing twice", () => {
  const world = oneCell();
  begin(world, { id: 'one', command: ['false'] });
  world.endTask('one', 3);
  world.pass(200);
  world.decide(convergeTasks(DEFAULT_TASK_LIMITS));
  world.restart();
  expect(begin(world, { id: 'one', command: ['false'] }).value).toMatchObject({
    state: 'failed',
    exitCode: 3,
    cellId: 'c1',
  });
  expect(world.state.tasks.size).toBe(0);
});

test('a run waits for room, and says so', () => {
  const world = worldWithJob();
  for (const id of ['one', 'two']) begin(world, { id, app: 'shop', name: 'report' });
  world.pass(3600);
  expect(runs.get(world.state, 'two')).toMatchObject({ state: 'waiting', reason: 'insufficient resources: memory' });
  world.endTask('one', 0);
  expect(runs.get(world.state, 'two')).toMatchObject({ state: 'running', reason: undefined });
});

test('the history of runs is bounded', () => {
  const world = oneCell();
  const ended = (id) => ({
    id,
    trigger: 'request',
    state: 'succeeded',
    createdAt: '2020-01-01T00:00:00Z',
    endedAt: '2020-01-01T00:00:01Z',
  });
  world.decide((state) =>
    accept(Array.from({ length: KEPT_RUNS + 1 }, (_, at) => runs.put(state, `r${at}`, ended(`r${at}`)))),
  );
  expect([runs.all(world.state).size, runs.get(world.state, 'r0')]).toEqual([KEPT_RUNS, undefined]);
});

test('an artifact stays while a kept revision or an unfinished run uses it', () => {
  const world = worldWithJob();
  begin(world, { id: 'one', app: 'shop', name: 'report' });
  upload(world, 'second');
  for (let number = 2; number <= 11; number++) world.apply({ ...JOB, env: { N: number } }, { '.': 'second' });
  world.restart();
  world.pass(7200);
  expect(stored(world)).toEqual(['first', 'second']);
  world.endTask('one', 0);
  expect(stored(world)).toEqual(['second']);
});

test('removing an app cancels its runs and drops its artifacts', () => {
  const world = worldWithJob();
  begin(world, { id: 'one', app: 'shop', name: 'report' });
  world.decide((state, context) => remove(state, 'shop', context));
  expect([runs.get(world.state, 'one').state, stored(world)]).toEqual(['cancelled', []]);
});

test('an upload that no apply uses is dropped after an hour, and an apply then says so', () => {
  const world = oneCell();
  upload(world, 'first');
  world.pass(3500);
  expect(stored(world)).toEqual(['first']);
  world.pass(200);
  expect(world.apply(JOB, { '.': 'first' })).toMatchObject({ type: 'ResourceNotFound' });
});
