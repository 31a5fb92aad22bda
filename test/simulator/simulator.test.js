// SEEDS=17 replays one seed, and SEEDS=1-10000 runs a range.
import { afterEach, expect, test, vi } from 'vitest';
import { Reconciler } from '../../src/cell/reconciler.js';
import { cellConditions } from '../../src/core/cells/conditions.js';
import { Bidder } from '../../src/core/placement/bidder.js';
import { CommitLoop } from '../../src/server/engine/commit-loop.js';
import { Simulation } from './simulation.js';

const [first, last = first] = (process.env.SEEDS ?? '1-200').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);

afterEach(() => vi.restoreAllMocks());

test.each(seeds)('seed %i keeps every promise', async (seed) => {
  expect((await new Simulation(seed).run()).violation).toBeUndefined();
});

test('a seed replays exactly', async () => {
  const [one, again, other] = [
    await new Simulation(7).run(),
    await new Simulation(7).run(),
    await new Simulation(8).run(),
  ];
  expect(again).toEqual(one);
  expect([one.tasksStarted > 0, other.fingerprint === one.fingerprint]).toEqual([true, false]);
});

const obey = Reconciler.prototype.obey;
const linked = Reconciler.prototype.linked;

test.each([
  {
    bug: 'the server answers before it has committed',
    plant: () => vi.spyOn(CommitLoop.prototype, 'settled').mockResolvedValue(),
    found: /acknowledged write|do not replay/,
  },
  {
    bug: 'placement ignores what a cell already holds',
    plant: () => vi.spyOn(Bidder.prototype, 'hasRoomFor').mockReturnValue(true),
    found: /given more than it has/,
  },
  {
    bug: 'a cell drops a start mark before the completion is committed',
    plant: () =>
      vi.spyOn(Reconciler.prototype, 'linked').mockImplementation(function (send) {
        linked.call(this, (message) => {
          send(message);
          if (message.report?.state === 'completed') obey.call(this, { kind: 'forget', id: message.report.id });
        });
      }),
    found: /started twice/,
  },
  {
    bug: 'placement ignores that a cell is full',
    plant: () => vi.spyOn(cellConditions, 'get').mockReturnValue(undefined),
    found: /is known to be full/,
  },
  {
    bug: "a cell's full disk counts against the app",
    plant: () =>
      vi.spyOn(Reconciler.prototype, 'linked').mockImplementation(function (send) {
        linked.call(this, (message) => send(JSON.parse(JSON.stringify(message).replaceAll('"cellFault"', '"other"'))));
      }),
    found: /blamed for a full disk/,
  },
])('it catches a planted bug: $bug', async ({ plant, found }) => {
  plant();
  let violation;
  for (let seed = 1; seed <= 100 && !found.test(violation); seed++) ({ violation } = await new Simulation(seed).run());
  expect(violation).toMatch(found);
});
