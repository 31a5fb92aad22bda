// SEEDS=17 replays one seed, and SEEDS=1-10000 runs a range.
import { afterEach, expect, test, vi } from 'vitest';
import * as operations from '../../src/core/volumes/operations.js';
import { VolumeSimulation } from './volume-simulation.js';

const [first, last = first] = (process.env.SEEDS ?? '1-60').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
const seen = new Set();

afterEach(() => vi.restoreAllMocks());

test.each(seeds)('seed %i leaves exactly one live copy, with every write', async (seed) => {
  const result = await new VolumeSimulation(seed).run();
  for (const what of result.seen) seen.add(what);
  expect(result.violation).toBeUndefined();
});

test.skipIf(seeds.length < 60)('those seeds hit the server and both cells in every phase of a move', () => {
  const blows = ['working', 'stopping', 'finishing', 'switching'].flatMap((phase) =>
    ['server', 'source', 'target'].map((victim) => `move ${phase} ${victim}`),
  );
  expect([...seen]).toEqual(expect.arrayContaining([...blows, 'move done', 'restore done']));
});

test.each([
  {
    bug: 'the service may start again while the rest is copied',
    plant: () => vi.spyOn(operations, 'isLocked').mockReturnValue(false),
  },
  {
    bug: 'every attempt has the same generation',
    plant: () =>
      vi.spyOn(operations.volumeOperations, 'put').mockImplementation(function (state, key, after) {
        const before = this.get(state, key);
        return { kind: 'document', table: this, key, before, after: after && { ...after, generation: 1 } };
      }),
  },
])('it catches a planted bug: $bug', async ({ plant }) => {
  plant();
  let violation;
  for (let seed = 1; seed <= 60 && !violation; seed++) ({ violation } = await new VolumeSimulation(seed).run());
  expect(violation).toBeDefined();
});
