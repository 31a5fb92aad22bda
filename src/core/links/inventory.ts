import type { Report } from '../../api/link.js';
import { ActualLRP_Presence, Task_State } from '../../model/schemas.js';
import { cells } from '../cells/cells.js';
import { accept, type Decide } from '../decision.js';
import { predatesHold } from '../hold/hold.js';
import { copyHeldBy } from '../lrps/transitions.js';
import { mayServeFrom } from '../placement/volumes.js';
import type { Needs } from '../state/needs.js';
import type { InstanceRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { failTask, rejectTask, revisedTask } from '../tasks/tasks.js';
import { liftFences } from '../volumes/fenced.js';
import { runInstanceOrder, runTaskOrder } from './orders.js';
import { dropCopy, handleReport, reinstateSuspect, tellsNothing } from './reports.js';
import { noteStrays } from './strays.js';

export interface Inventory {
  readonly cellId: string;
  readonly containers: readonly Report[];
  /** False if the cell has another data folder than when its tasks were ordered, and so has lost their start marks. */
  readonly sameFolder: boolean;
}

/** The decisions that bring the records in line with all that a cell holds. They are made in order, in one commit. */
export function reconcileInventory(state: State, { cellId, containers, sameFolder }: Inventory): Decide[] {
  const reported = new Map(containers.map((report) => [report.id, report]));
  const { instances, tasks } = state.ledger(cellId);
  const survivors = [...instances].filter(
    (copy) =>
      copy.presence === ActualLRP_Presence.SUSPECT &&
      (reported.get(copy.instanceGuid)?.state ?? 'completed') !== 'completed',
  );
  // What has ended goes first, to leave its room to any survivor that is adopted.
  const endedFirst = containers
    .filter((report) => !tellsNothing(state, cellId, report))
    .toSorted((a, b) => Number(b.state === 'completed') - Number(a.state === 'completed'));
  return [
    ...survivors.map(
      (suspect): Decide =>
        (now) =>
          reinstateSuspect(now, suspect),
    ),
    ...[...instances].filter((copy) => !reported.has(copy.instanceGuid)).map(settleAbsentInstance),
    ...endedFirst.flatMap((report): Decide[] => [
      ...(report.subject.kind === 'task' ? [adoptTask(cellId, report.subject.taskGuid, report.id)] : []),
      (now, context) => handleReport(now, { cellId, inInventory: true }, report, context),
    ]),
    ...[...tasks].filter((task) => !reported.has(task.containerId)).map((task) => settleAbsentTask(task, sameFolder)),
    (now) => liftFences(now, cellId, (id) => !reported.has(id)),
    (now) => noteStrays(now, cellId, containers),
  ];
}

const DOWNGRADED = 'its cell came back with an older skep';

/** The cell had these features when the work was placed, but may have been restarted as an older release since. */
function lacksFeatures(state: State, cellId: string, needs: Needs | undefined): boolean {
  const { features = [] } = cells.get(state, cellId)?.description ?? {};
  return needs?.features.some((feature) => !features.includes(feature)) ?? false;
}

/** A claimed instance that the cell lacks is one whose order was lost, or is still on its way. */
function settleAbsentInstance(absent: InstanceRecord): Decide {
  return (state, context) => {
    const slot = state.slot(absent.processGuid, absent.index);
    const copy = copyHeldBy(slot, absent);
    if (!copy) return accept();
    const [cell, needs] = [cells.get(state, copy.cellId), state.desired.get(copy.processGuid)?.needs];
    if (lacksFeatures(state, copy.cellId, needs)) return dropCopy(state, copy, context, DOWNGRADED);
    // With another data folder, the cell would make its volumes anew and empty.
    const hasVolumes = !cell || !needs || mayServeFrom(state, cell, needs);
    const isClaimed = copy === slot.ordinary && copy.state === 'CLAIMED' && !copy.stopping;
    const orders = isClaimed && hasVolumes ? runInstanceOrder(state, copy) : [];
    return orders.length > 0
      ? accept([], orders)
      : dropCopy(state, copy, context, `its container on ${copy.cellId} was gone`);
  };
}

/** A store that went back in time may show as pending a task that a cell has long had, perhaps at a later attempt. */
function adoptTask(cellId: string, taskGuid: string, containerId: string): Decide {
  return (state, context) => {
    const task = state.tasks.get(taskGuid);
    if (task?.state !== Task_State.Pending) return accept();
    const rejectionCount = Number(/\.(\d{1,9})$/.exec(containerId)?.[1] ?? -1);
    if (rejectionCount < task.rejectionCount) return accept();
    const after = revisedTask(task, { state: Task_State.Running, cellId, rejectionCount }, context);
    return accept(after.containerId === containerId ? [{ kind: 'task', before: task, after }] : []);
  };
}

/** Its order is repeated only where the cell's lack of a start mark proves that it never began. */
function settleAbsentTask(task: TaskRecord, sameFolder: boolean): Decide {
  return (state, context) => {
    if (!sameFolder || predatesHold(state, task.updatedAtNs))
      return failTask(state, task.taskGuid, 'task container does not exist', context);
    if (lacksFeatures(state, task.cellId, task.needs))
      return rejectTask(state, task.taskGuid, { reason: DOWNGRADED }, context);
    return accept([], [runTaskOrder(state, task)]);
  };
}
