import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { apps, runs } from '../../src/core/apps/records.js';
import { tasksPage } from '../../src/core/overview/pages.js';
import { together } from '../../src/core/decision.js';
import { restoreRow } from '../../src/core/state/rows.js';
import { State } from '../../src/core/state/state.js';
import { Table } from '../../src/core/state/table.js';
import { desireTask } from '../../src/core/tasks/tasks.js';
import { aTask, oneCell, World } from '../support/world.js';

const pets = new Table('pet', z.object({ tags: z.array(z.string()), home: z.object({ town: z.string().optional() }) }));
const petsTagged = pets.index(({ tags }) => tags);

test('an index lists what a scan finds, whenever it was first read, and after changes that were taken back', () => {
  const tags = fc.option(fc.subarray(['a', 'b', 'c']), { nil: undefined });
  const step = fc.record({ key: fc.constantFrom('x', 'y', 'z'), tags, fails: fc.boolean(), reads: fc.boolean() });
  fc.assert(
    fc.property(fc.array(step), (steps) => {
      const state = new State();
      for (const { key, tags, fails, reads } of steps) {
        const before = new Map(pets.all(state));
        const apply = () => state.applyAll([pets.put(state, key, tags && { tags })], () => fails && JSON.parse('{'));
        if (fails) {
          expect(apply).toThrow(SyntaxError);
          expect(new Map(pets.all(state))).toEqual(before);
        } else apply();
        const scanned = new Map([...pets.all(state)].filter(([, pet]) => pet.tags.includes('a')));
        if (reads) expect(new Map(petsTagged(state, 'a'))).toEqual(scanned);
      }
    }),
  );
});

test.each([
  ['pet', { tags: [], home: { city: 'x' } }, 'home.city: unknown field'],
  ['pet', { home: {} }, 'tags: Invalid input'],
  ['pets', {}, 'no table has that name'],
])('a stored %s of the form %j is reported', (kind, stored, want) => {
  expect(() => restoreRow(new State(), { kind, key: 'x', value: JSON.stringify(stored) })).toThrow(want);
});

test.each([
  [{ preparing: true }, { phase: 'preparing', restarts: [], jobs: 'run' }],
  [
    { preparing: true, repeats: true },
    { phase: 'preparing', restarts: [], jobs: 'if-changed' },
  ],
  [
    { preparing: true, restarts: ['web'], skipsJobs: true },
    { phase: 'preparing', restarts: ['web'], jobs: 'skip' },
  ],
  [
    { done: ['db'], runs: [['migrate', 'id']] },
    { phase: 'rolling', jobs: 'run', done: ['db'], runs: [['migrate', 'id']] },
  ],
  [{ skipsJobs: true }, { phase: 'rolling', jobs: 'skip', done: [], runs: [] }],
])('a deploy that version 1 stored as %j is loaded with its phase', (flags, want) => {
  const state = new State();
  const app = { name: 'shop', createdAt: '', revisions: [], lrps: [], ports: [] };
  const value = JSON.stringify({ ...app, deploy: { done: [], runs: [], ...flags } });
  restoreRow(state, { kind: 'app', key: 'shop', value });
  expect(apps.get(state, 'shop')).toEqual({ ...app, deploy: want });
});

test("an app's status reads no run of another app", () => {
  const world = oneCell();
  world.apply({ jobs: { report: { command: 'x' } } });
  let reads = 0;
  const other = new Proxy({ app: 'other', name: 'report' }, { get: (run, field) => (reads++, run[field]) });
  world.state.apply(runs.put(world.state, 'id', other));
  const look = () => [world.status(), world.runs('report'), world.runs()];
  look();
  reads = 0;
  look();
  expect(reads).toBe(0);
});

test('pages of tasks leave none out, though one decision made them all', () => {
  const world = new World();
  const desire = (taskGuids) =>
    world.decide((state, context) =>
      together(taskGuids.map((taskGuid) => desireTask(state, { taskGuid, domain: 'd', definition: aTask() }, context))),
    );
  desire(['a', 'b', 'c']);
  world.pass(1);
  desire(['z']);
  const first = tasksPage(world.state, { limit: 2 });
  const second = tasksPage(world.state, { limit: 2, after: first.next });
  expect([...first.items, ...second.items].map(({ taskGuid }) => taskGuid)).toEqual(['z', 'a', 'b', 'c']);
  expect(second.next).toBeUndefined();
});
