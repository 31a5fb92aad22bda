// SEEDS=17 replays one seed, and SEEDS=1-200 runs a range. many-seeds.js runs long ones faster.
import { expect, onTestFinished, test, vi } from 'vitest';
import { PLANTED_BUGS } from './planted-bugs.js';
import { Simulation } from './simulation.js';

const [first, last = first] = (process.env.SEEDS ?? '1-12').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);

/** By seed. */
const results = new Map();

test.each(seeds)('seed %i keeps every promise', async (seed) => {
  results.set(seed, await new Simulation(seed).run());
  expect(results.get(seed).violation).toBeUndefined();
});

test.skipIf(process.env.SEEDS)('those seeds have builds, the network, certificates and moves in play', () => {
  const seen = [...results.values()].flatMap(({ counts }) => Object.keys(counts));
  const builds = ['build done', 'build failed', 'build cancelled', 'build retried', 'result fetched'];
  const certificates = ['certificate got', 'certificate renewed', 'order failed: unavailable'];
  expect(seen).toEqual(
    expect.arrayContaining([...builds, ...certificates, 'stop checked', 'move done', 'move failed']),
  );
});

test('a seed replays exactly', async () => {
  const run = (seed) => new Simulation(seed).run();
  const [one, other] = [results.get(7) ?? (await run(7)), results.get(8) ?? (await run(8))];
  expect(await run(7)).toEqual(one);
  expect([one.tasksStarted > 0, other.fingerprint === one.fingerprint]).toEqual([true, false]);
});

test.each(PLANTED_BUGS)('it catches a planted bug: $bug', async ({ plant, faults = [], found }) => {
  plant();
  onTestFinished(() => vi.restoreAllMocks());
  let violation;
  for (let seed = 1; seed <= 30 && !found.test(violation); seed++)
    ({ violation } = await new Simulation(seed, { faults, settleMs: 120_000 }).run());
  expect(violation).toMatch(found);
});
