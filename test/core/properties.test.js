import fc from 'fast-check';
import { expect, test } from 'vitest';
import { convergeLrps } from '../../src/core/convergence/lrps.js';
import { convergeTasks, DEFAULT_TASK_LIMITS } from '../../src/core/convergence/tasks.js';
import { upsertDomain } from '../../src/core/domains.js';
import { removeLrp, updateLrp } from '../../src/core/lrps/desired.js';
import * as evacuation from '../../src/core/lrps/evacuation.js';
import * as instances from '../../src/core/lrps/instances.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { beginRebalance } from '../../src/core/moves/rebalancing.js';
import { PRESENCES } from '../../src/core/state/records.js';
import { restoreRow, rowsOf } from '../../src/core/state/rows.js';
import { State } from '../../src/core/state/state.js';
import * as tasks from '../../src/core/tasks/tasks.js';
import { create } from '../../src/model/messages.js';
import { Task_State } from '../../src/model/schemas.js';
import { validate } from '../../src/model/validate.js';
import { listOf, Replica } from '../support/replica.js';
import { World } from '../support/world.js';

const running = {
  netInfo: create('ActualLRPNetInfo', { address: '127.0.0.1' }),
  internalRoutes: [],
  metricTags: {},
  routable: true,
  availabilityZone: '',
};
const decide = (make) => (world, picked) => world.decide((state, context) => make(state, picked, context));

/** What any client of the BBS may do. `holder` is often, but not always, the one that the record names. */
const COMMANDS = {
  desire: (world, { key, n }) => world.desire(key.processGuid, { instances: n, memoryMb: 300 }),
  scale: decide((state, { key, n }, context) =>
    updateLrp(state, key.processGuid, create('DesiredLRPUpdate', { instances: n }), context),
  ),
  remove: decide((state, { key }, context) => removeLrp(state, key.processGuid, context)),
  claim: decide((state, { key, holder }, context) => instances.claimInstance(state, key, holder, context)),
  start: decide((state, { key, holder }, context) => instances.startInstance(state, key, holder, running, context)),
  crash: decide((state, { key, holder }, context) =>
    instances.crashInstance(state, key, holder, { reason: 'x' }, context),
  ),
  fail: decide((state, { key }, context) => instances.failInstance(state, key, 'x', context)),
  removeInstance: decide((state, { key, holder }) => instances.removeInstance(state, key, holder)),
  retire: decide((state, { key }, context) => instances.retireInstance(state, key, context)),
  evacuateRunning: decide((state, { key, holder }, context) =>
    evacuation.evacuateRunning(state, { key, holder, running, ttl: 0n }, context),
  ),
  evacuateClaimed: decide((state, { key, holder }, context) => evacuation.evacuateClaimed(state, key, holder, context)),
  evacuateCrashed: decide((state, { key, holder }, context) =>
    evacuation.evacuateCrashed(state, key, holder, 'x', context),
  ),
  evacuateStopped: decide((state, { key, holder }) => evacuation.evacuateStopped(state, key, holder)),
  desireTask: (world, { taskGuid }) => world.desireTask(taskGuid, { memoryMb: 300 }),
  startTask: decide((state, { taskGuid, holder }, context) => tasks.startTask(state, taskGuid, holder.cellId, context)),
  rejectTask: decide((state, { taskGuid }, context) => tasks.rejectTask(state, taskGuid, { reason: 'x' }, context)),
  cancelTask: decide((state, { taskGuid }, context) => tasks.cancelTask(state, taskGuid, context)),
  resolveTask: decide((state, { taskGuid }, context) => tasks.resolveTask(state, taskGuid, context)),
  deleteTask: decide((state, { taskGuid }) => tasks.deleteTask(state, taskGuid)),
  fresh: decide((state, _picked, context) => upsertDomain(state, 'test', 100, context)),
  converge: (world) => [world.decide(convergeLrps), world.decide(convergeTasks(DEFAULT_TASK_LIMITS))],
  wait: (world, { n }) => world.pass(40 * n),
  join: (world, { cellId }) => world.join(cellId),
  lose: (world, { cellId }) => world.lose(cellId),
  obey: (world) =>
    world
      .copies()
      .filter(({ cellId, state }) => cellId && state === 'CLAIMED')
      .forEach((copy) => world.report(copy, 'running')),
  drain: decide((state, { cellId, n }) => setDrain(state, cellId, n % 2 ? { force: false } : undefined)),
  rebalance: (world) => world.decide(beginRebalance),
};

const small = fc.nat(3);
const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(COMMANDS)), fc.nat(1), fc.nat(1), small, small), {
  minLength: 20,
  maxLength: 120,
  size: 'max',
});

function pick(world, [, process, index, who, n]) {
  const key = { processGuid: `p${process}`, index, domain: 'test' };
  const named = world.state.slot(key.processGuid, index)[PRESENCES[who]];
  const cellId = ['a', 'b', 'c', 'a'][n];
  const holder = named?.cellId
    ? { instanceGuid: named.instanceGuid, cellId: named.cellId }
    : { instanceGuid: `i${process}${index}${who}`, cellId };
  return { key, holder, cellId, n, taskGuid: `t${process}` };
}

function run(list, placement, afterEach) {
  const world = new World({ placement });
  for (const step of list) {
    COMMANDS[step[0]](world, pick(world, step));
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
