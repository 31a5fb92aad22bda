// Random sequences of what may be done to a `World`.
import fc from 'fast-check';
import { convergeLrps } from '../../src/core/convergence/lrps.js';
import { convergeTasks, DEFAULT_TASK_LIMITS } from '../../src/core/convergence/tasks.js';
import { upsertDomain } from '../../src/core/domains.js';
import { removeLrp, updateLrp } from '../../src/core/lrps/desired.js';
import * as evacuation from '../../src/core/lrps/evacuation.js';
import * as instances from '../../src/core/lrps/instances.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { beginRebalance } from '../../src/core/moves/rebalancing.js';
import { PRESENCES } from '../../src/core/state/records.js';
import * as tasks from '../../src/core/tasks/tasks.js';
import { create } from '../../src/model/messages.js';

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
export const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(COMMANDS)), fc.nat(1), fc.nat(1), small, small), {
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

export const perform = (world, step) => COMMANDS[step[0]](world, pick(world, step));
