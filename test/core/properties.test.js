import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PRESENCES } from '../../src/core/state/records.js';
import { restoreRow, rowsOf } from '../../src/core/state/rows.js';
import { State } from '../../src/core/state/state.js';
import { Task_State } from '../../src/model/schemas.js';
import { validate } from '../../src/model/validate.js';
import { perform, steps } from '../support/commands.js';
import { listOf, Replica } from '../support/replica.js';
import { World } from '../support/world.js';

function run(list, placement, afterEach) {
  const world = new World({ placement });
  for (const step of list) {
    perform(world, step);
    afterEach?.(world, world.changes.splice(0));
  }
  return world;
}

const holds = (property) => fc.assert(fc.property(steps, fc.boolean(), property), { seed: 20_160_201, numRuns: 250 });

test('any commands leave every record valid, and the indexes true', () => {
  holds((list, placement) => {
    run(list, placement, (world) => {
      const { state } = world;
      for (const copy of world.copies()) {
        // As in Diego, evacuating an instance that is only claimed makes a running copy with no address.
        const allowed = copy.presence === 1 ? [undefined, 'Invalid field: address'] : [undefined];
        expect(allowed).toContain(validate('ActualLRP', copy.message)?.message);
        expect(state.slot(copy.processGuid, copy.index)[PRESENCES[copy.presence]]).toBe(copy);
      }
      for (const cellId of ['a', 'b', 'c']) {
        const copies = world.copies().filter((copy) => copy.cellId === cellId);
        const started = [...state.tasks.values()].filter(
          (task) => task.cellId === cellId && task.state === Task_State.Running,
        );
        const memoryMb = [
          ...copies.map(({ notes }) => notes?.reservation?.memoryMb ?? 0),
          ...started.map(() => 300),
        ].reduce((a, b) => a + b, 0);
        expect(state.ledger(cellId).usage).toMatchObject({ containers: copies.length + started.length, memoryMb });
      }
      for (const [processGuid, { tally }] of state.processes) {
        expect(tally.RUNNING).toBe(
          world.copies(processGuid).filter((copy) => copy.state === 'RUNNING' && copy.presence === 0).length,
        );
      }
    });
  });
});

test('replaying the streams over a list gives the next list', () => {
  holds((list, placement) => {
    const replica = new Replica(new State());
    run(list, placement, (world, changes) => {
      replica.follow(changes);
      expect(replica.list()).toEqual(listOf(world.state));
    });
  });
});

test('the stored rows load as the state that wrote them', () => {
  holds((list, placement) => {
    const world = run(list, placement);
    const rows = new Map(world.changes.flatMap(rowsOf).map((row) => [`${row.kind} ${row.key}`, row]));
    const loaded = new State();
    for (const row of [...rows.values()].reverse()) if (row.value !== undefined) restoreRow(loaded, row);
    expect(listOf(loaded)).toEqual(listOf(world.state));
    for (const cellId of ['a', 'b', 'c']) expect(loaded.ledger(cellId).usage).toEqual(world.state.ledger(cellId).usage);
  });
});
