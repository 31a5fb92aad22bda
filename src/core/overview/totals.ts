import type { InstanceCounts, Overview } from '../../api/overview.js';
import { Task_State } from '../../model/schemas.js';
import { cells, isReachable } from '../cells/cells.js';
import { cutOffCells, isCutOff } from '../cells/cut-off.js';
import { allReps } from '../reps/reps.js';
import { type InstanceState, PRESENCES } from '../state/records.js';
import type { State } from '../state/state.js';
import { type Viewer, workSeenBy } from '../viewer.js';

export type Totals = Pick<Overview, 'instances' | 'tasks' | 'capacity' | 'used'>;

const RESOURCES = ['memoryMb', 'diskMb', 'containers'] as const;

/** How many running instances each LRP has on cells without a link. It looks at the work of those cells only. */
export function unreachableByProcess(state: State): Map<string, number> {
  const counts = new Map<string, number>();
  for (const cellId of cutOffCells(state)) {
    for (const { processGuid, presence, state: phase } of state.ledger(cellId).instances) {
      if (PRESENCES[presence] === 'ordinary' && phase === 'RUNNING')
        counts.set(processGuid, (counts.get(processGuid) ?? 0) + 1);
    }
  }
  return counts;
}

export function countsOf(
  { RUNNING, CLAIMED, UNCLAIMED, CRASHED }: Record<InstanceState, number>,
  unreachable: number,
): InstanceCounts {
  return { running: RUNNING - unreachable, starting: CLAIMED, waiting: UNCLAIMED, crashed: CRASHED, unreachable };
}

/** A deployer's are those of its own work, without the cells'. */
export function totalsOf(state: State, viewer?: Viewer): Totals {
  const isDeployer = viewer?.role === 'deployer';
  const own = isDeployer
    ? [...workSeenBy(viewer, state.desired.values())].map(({ processGuid }) => processGuid)
    : undefined;
  const all = { RUNNING: 0, CLAIMED: 0, UNCLAIMED: 0, CRASHED: 0 };
  for (const { tally } of own?.map((guid) => state.process(guid)) ?? state.processes.values()) {
    all.RUNNING += tally.RUNNING;
    all.CLAIMED += tally.CLAIMED;
    all.UNCLAIMED += tally.UNCLAIMED;
    all.CRASHED += tally.CRASHED;
  }
  const unreachable = [...unreachableByProcess(state)].reduce(
    (sum, [guid, count]) => sum + (!own || own.includes(guid) ? count : 0),
    0,
  );
  const instances = countsOf(all, unreachable);
  const tasks = { pending: 0, running: 0 };
  for (const task of workSeenBy(viewer, state.tasks.values())) {
    if (task.state === Task_State.Pending) tasks.pending++;
    else if (task.state === Task_State.Running) tasks.running++;
  }
  const capacity = { memoryMb: 0, diskMb: 0, containers: 0 };
  const used = { ...capacity };
  const add = (id: string, offered: Totals['capacity'] | undefined): void => {
    for (const resource of isDeployer ? [] : RESOURCES) {
      capacity[resource] += offered?.[resource] ?? 0;
      used[resource] += state.ledger(id).usage[resource];
    }
  };
  for (const [id, { description, drain }] of cells.all(state))
    if (!drain && isReachable(state, id)) add(id, description.capacity);
  for (const rep of allReps(state)) if (!isCutOff(state, rep.cellId)) add(rep.cellId, rep.capacity);
  return { instances, tasks, capacity, used };
}
