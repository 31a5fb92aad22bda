import type { InstanceCounts, Overview } from '../../api/overview.js';
import { Task_State } from '../../model/schemas.js';
import { cells, isReachable } from '../cells/cells.js';
import type { State } from '../state/state.js';

export type Totals = Pick<Overview, 'instances' | 'tasks' | 'capacity' | 'used'>;

const RESOURCES = ['memoryMb', 'diskMb', 'containers'] as const;

export function totalsOf(state: State): Totals {
  const instances: InstanceCounts = { running: 0, starting: 0, waiting: 0, crashed: 0 };
  for (const { tally } of state.processes.values()) {
    instances.running += tally.RUNNING;
    instances.starting += tally.CLAIMED;
    instances.waiting += tally.UNCLAIMED;
    instances.crashed += tally.CRASHED;
  }
  const tasks = { pending: 0, running: 0 };
  for (const task of state.tasks.values()) {
    if (task.state === Task_State.Pending) tasks.pending++;
    else if (task.state === Task_State.Running) tasks.running++;
  }
  const capacity = { memoryMb: 0, diskMb: 0, containers: 0 };
  const used = { ...capacity };
  for (const [id, { description }] of cells.all(state)) {
    if (!isReachable(state, id)) continue;
    for (const resource of RESOURCES) {
      capacity[resource] += description.capacity[resource];
      used[resource] += state.ledger(id).usage[resource];
    }
  }
  return { instances, tasks, capacity, used };
}
