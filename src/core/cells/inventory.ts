import type { Report } from '../../api/link.js';
import { ActualLRP_Presence } from '../../model/schemas.js';
import { accept, type Decide } from '../decision.js';
import { copyHeldBy } from '../lrps/transitions.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { failTask } from '../tasks/tasks.js';
import { runInstanceOrder, runTaskOrder } from './orders.js';
import { dropCopy, handleReport, reinstateSuspect } from './reports.js';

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
  return [
    ...survivors.map(
      (suspect): Decide =>
        (now) =>
          reinstateSuspect(now, suspect),
    ),
    ...[...instances].filter((copy) => !reported.has(copy.instanceGuid)).map(settleAbsentInstance),
    ...containers.map(
      (report): Decide =>
        (now, context) =>
          handleReport(now, { cellId, inInventory: true }, report, context),
    ),
    ...[...tasks]
      .filter((task) => !reported.has(task.containerId))
      .map(
        (task): Decide =>
          (now, context) =>
            sameFolder
              ? accept([], [runTaskOrder(task)])
              : failTask(now, task.taskGuid, 'task container does not exist', context),
      ),
  ];
}

/** A claimed instance that the cell lacks is one whose order was lost, or is still on its way. */
function settleAbsentInstance(absent: InstanceRecord): Decide {
  return (state, context) => {
    const slot = state.slot(absent.processGuid, absent.index);
    const copy = copyHeldBy(slot, absent);
    if (!copy) return accept();
    const orders =
      copy === slot.ordinary && copy.state === 'CLAIMED' && !copy.stopping ? runInstanceOrder(state, copy) : [];
    return orders.length > 0 ? accept([], orders) : dropCopy(state, copy, context);
  };
}
