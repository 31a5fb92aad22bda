import { expect, test } from 'vitest';
import { remove } from '../../../src/core/apps/deploy/remove.js';
import { KEPT_RUNS_OF_A_JOB } from '../../../src/core/apps/jobs/run-controller.js';
import { beginRun, stopRun } from '../../../src/core/apps/jobs/runs.js';
import { timetables } from '../../../src/core/apps/jobs/schedules.js';
import { runs } from '../../../src/core/apps/records.js';
import { beginHold, endHold } from '../../../src/core/hold/hold.js';
import { oneCell } from '../../support/world.js';

const HOUR = 3600;
const states = (world) => world.runs().map(({ state }) => state);
const times = (world) => world.runs().map(({ scheduledFor }) => scheduledFor.slice(5, 16));

function worldWith(job, time = '2027-01-01T00:00:30Z') {
  const world = oneCell(time);
  world.apply({ jobs: { report: { command: 'report', ...job } } });
  return world;
}

function finish(world, exitCode = 0) {
  for (const { id, state } of world.runs()) if (state === 'running') world.endTask(id, exitCode);
}

test.each([
  { from: '2027-03-27T00:00:00Z', want: ['03-27T01:30', '03-28T01:00', '03-29T00:30'] },
  { from: '2027-10-30T00:00:00Z', want: ['10-30T00:30', '10-31T00:30', '11-01T01:30'] },
])('a daily job runs once a day over the clock change after $from, whenever the server restarts', ({ from, want }) => {
  const world = worldWith({ schedule: '30 2 * * *', timezone: 'Europe/Berlin' }, from);
  for (let step = 0; step < 2.5 * 48; step++) {
    world.pass(HOUR / 2);
    world.restart();
    finish(world);
  }
  expect(times(world)).toEqual(want);
  expect(world.runs().filter(({ missed }) => missed)).toEqual([]);
});

test('after downtime it catches up once, and shows what it missed', () => {
  const world = worldWith({ schedule: '0 3 * * *' });
  world.restart(60 * HOUR);
  const missed = { count: 3, first: '2027-01-01T03:00:00.000Z', last: '2027-01-03T03:00:00.000Z' };
  expect(world.runs()).toMatchObject([{ state: 'running', trigger: 'schedule', missed }]);
  expect(world.status().jobs[0].schedule).toMatchObject({ next: '2027-01-04T03:00:00.000Z', missed });
  expect(world.events().map(({ type }) => type)).toContain('run-missed');
});

test('nothing that was missed starts during a hold', () => {
  const world = worldWith({ schedule: '0 3 * * *' });
  world.decide((state, context) =>
    beginHold(state, 'restore', { ...context, nowNs: context.nowNs + 12n * 3_600_000_000_000n }),
  );
  world.restart(13 * HOUR);
  expect(world.runs()).toEqual([]);
  world.decide(endHold);
  expect(times(world)).toEqual(['01-01T03:00']);
});

test.each([
  { overlap: undefined, during: ['running', 'skipped', 'skipped'], after: ['succeeded', 'skipped', 'skipped'] },
  { overlap: 'queue', during: ['running'], after: ['succeeded', 'running'] },
  { overlap: 'allow', during: ['running', 'running', 'running'], after: ['succeeded', 'succeeded', 'succeeded'] },
])('overlap: $overlap', ({ overlap, during, after }) => {
  const world = worldWith({ schedule: '* * * * *', overlap });
  for (let minute = 0; minute < 3; minute++) world.pass(60);
  expect(states(world)).toEqual(during);
  finish(world);
  expect(states(world)).toEqual(after);
});

test('a failed run is retried after growing pauses, across a restart, until its retries are used', () => {
  const world = worldWith({ schedule: '@hourly', retries: 2, timeout: '90s' });
  world.pass(HOUR);
  finish(world, 1);
  world.restart(1);
  finish(world, 1);
  world.pass(1);
  expect(states(world)).toEqual(['failed', 'failed', 'waiting']);
  world.pass(1);
  finish(world, 1);
  world.pass(600);
  expect(world.runs()).toMatchObject([{ state: 'failed' }, { attempt: 2 }, { state: 'failed', attempt: 3 }]);
  expect(world.ordered.map(({ action }) => action.timeoutAction.timeoutMs)).toEqual([90_000n, 90_000n, 90_000n]);
});

test('cancelling a run cancels its retry', () => {
  const world = worldWith({ retries: 2 });
  world.ask(beginRun, { id: 'one', name: 'report' });
  finish(world, 1);
  world.decide((state, context) => stopRun(state, 'one', context));
  world.pass(600);
  expect(states(world)).toEqual(['failed', 'cancelled']);
});

test("a job's history is bounded, and its schedule goes with its app", () => {
  const world = worldWith({ schedule: '* * * * *' });
  for (let minute = 0; minute < KEPT_RUNS_OF_A_JOB + 20; minute++) world.pass(60);
  expect(runs.all(world.state).size).toBe(KEPT_RUNS_OF_A_JOB + 1);
  world.decide((state, context) => remove(state, 'shop', context));
  expect(timetables.all(world.state).size).toBe(0);
});
