// A server whose clock is wrong for a while.
import { expect, test } from 'vitest';
import { beginRun } from '../../src/core/apps/jobs/runs.js';
import { oneCell } from '../support/world.js';

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

function scheduled(schedule, time = '2027-01-11T12:00:30Z') {
  const world = oneCell(time);
  world.apply({ jobs: { report: { command: 'x', schedule, overlap: 'allow' } } });
  return world;
}

/** The times that get a run while so many steps pass. */
function runsIn(world, steps, seconds) {
  const before = new Set(world.runs('report').map(({ id }) => id));
  for (let step = 0; step < steps; step++) world.pass(seconds);
  return world.runs('report').flatMap(({ id, scheduledFor }) => (before.has(id) ? [] : scheduledFor.slice(8, 16)));
}

const WAYS_BACK = [
  { how: 'while the server runs', back: (world, seconds) => world.pass(-seconds) },
  { how: 'across a restart', back: (world, seconds) => world.restart(-seconds) },
];
const JUMPS = WAYS_BACK.flatMap((way) => [10 * MINUTE, HOUR, DAY, 40 * DAY].map((ahead) => ({ ...way, ahead })));

test.each(JUMPS)('a schedule goes on after the clock was $ahead s ahead and is set back $how', ({ ahead, back }) => {
  const world = scheduled('* * * * *');
  world.pass(ahead);
  world.pass(6);
  back(world, ahead);
  expect(runsIn(world, 6, 30)).toEqual(['11T12:01', '11T12:02', '11T12:03']);
});

test("a daily job has the next night's run after the clock was a day ahead", () => {
  const world = scheduled('0 3 * * *');
  world.pass(DAY);
  world.pass(-DAY);
  expect(runsIn(world, 48 * 60, MINUTE)).toEqual(['12T03:00', '13T03:00']);
});

test.each([HOUR, DAY, 50 * 365 * DAY])(
  'a daily job is not repeated when the clock was %i s behind for a moment',
  (behind) => {
    const world = scheduled('0 3 * * *', '2027-01-11T02:59:30Z');
    expect(runsIn(world, 30, MINUTE)).toEqual(['11T03:00']);
    expect([runsIn(world, 1, -behind), runsIn(world, 1, behind)]).toEqual([[], []]);
    expect(runsIn(world, 24, HOUR)).toEqual(['12T03:00']);
  },
);

test.each([
  { schedule: '* * * * *', back: 2 * MINUTE },
  { schedule: '0 3 * * *', back: 20 * MINUTE },
])('$schedule repeats no time when the clock is corrected by $back s', ({ schedule, back }) => {
  const world = scheduled(schedule, '2027-01-11T02:58:30Z');
  const before = runsIn(world, 3, MINUTE);
  world.pass(-back);
  const all = [...before, ...runsIn(world, 30, MINUTE)];
  expect(all).toEqual([...new Set(all)]);
});

test.each(WAYS_BACK)(
  'a back-off, a retry and a watch that began a day ahead end when it is set back $how',
  ({ back }) => {
    const world = oneCell();
    const jobs = { report: { command: 'x', retries: 1 } };
    const services = (command) => ({ api: { command: 'api', port: 80 }, web: { command, port: 80 } });
    world.apply({ services: services('v1'), jobs });
    world.obey();
    world.pass(DAY);
    world.apply({ services: services('v2'), jobs });
    world.obey();
    const api = () => world.copies().find(({ processGuid }) => processGuid.includes('api'));
    while (api().state !== 'CRASHED') world.crash(api());
    world.ask(beginRun, { id: 'first', name: 'report' });
    world.endTask('first', 1);
    back(world, DAY);
    expect([api().state, world.runs('report').at(-1).state, world.status().revision]).toEqual([
      'CLAIMED',
      'running',
      2,
    ]);
  },
);
