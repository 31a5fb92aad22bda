import { accept, type Context, type Decision, together } from '../decision.js';
import { claimInstance, failInstance } from '../lrps/instances.js';
import { type InstanceRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { rejectTask, revisedTask, startTask } from '../tasks/tasks.js';
import { hasWaited, SECOND_NS } from '../time.js';
import { isLocked } from '../volumes/operations.js';
import type { Auction } from './auction.js';
import { volumeHomes } from './volumes.js';

/** A task that fits nowhere uses up one retry at once and another after each such interval. */
export const REJECTION_INTERVAL_NS = 30n * SECOND_NS;

/** An unclaimed instance of a desired LRP, or a pending task. */
export type Waiting = InstanceRecord | TaskRecord;

/** Every LRP's first instance, then tasks, then the other instances by index; the larger first among equals. */
function inAuctionOrder(state: State, batch: readonly Waiting[]): Waiting[] {
  const onlyFirsts = batch.every((work) => work instanceof TaskRecord || work.index === 0);
  const rank = (work: Waiting): number => (work instanceof TaskRecord ? (onlyFirsts ? -1 : 0.5) : work.index);
  const memoryOf = (work: Waiting): number =>
    (work instanceof TaskRecord ? work : state.desired.get(work.processGuid)!).needs.reservation.memoryMb;
  return batch.toSorted((a, b) => rank(a) - rank(b) || memoryOf(b) - memoryOf(a));
}

/** Gives each of them a cell, or the reason why there is none. */
export function placeBatch(state: State, auction: Auction, batch: readonly Waiting[], context: Context): Decision {
  const decisions = inAuctionOrder(state, batch).map((work) =>
    work instanceof TaskRecord
      ? placeTask(state, auction, work, context)
      : placeInstance(state, auction, work, context),
  );
  const madeAtNs = String(context.nowNs);
  const homes = [...auction.newHomes].map(([id, home]) => volumeHomes.put(state, id, { ...home, madeAtNs }));
  return together([...decisions, accept(homes)]);
}

function placeInstance(state: State, auction: Auction, instance: InstanceRecord, context: Context): Decision {
  const desired = state.desired.get(instance.processGuid)!;
  // That is no fault of placement, and an instance with a placement error would lose its kept room.
  if (isLocked(state, desired.needs)) return accept();
  const placement = auction.placeInstance(
    desired.isPinned
      ? { processGuid: desired.processGuid, instances: 1, needs: desired.needsAt(instance.index) }
      : desired,
  );
  if ('cellId' in placement) {
    return claimInstance(state, instance, { instanceGuid: context.newGuid(), cellId: placement.cellId }, context);
  }
  return placement.error === instance.placementError
    ? accept()
    : failInstance(state, instance, placement.error, context);
}

function placeTask(state: State, auction: Auction, task: TaskRecord, context: Context): Decision<unknown> {
  const placement = auction.placeTask(task.needs);
  if ('cellId' in placement) return startTask(state, task.taskGuid, placement.cellId, context);
  const due = task.rejectionCount === 0 || hasWaited(task.updatedAtNs, REJECTION_INTERVAL_NS, context.nowNs);
  if (due && !task.policy?.waitForRoom) return rejectTask(state, task.taskGuid, { reason: placement.error }, context);
  if (placement.error === task.rejectionReason) return accept();
  const after = revisedTask(task, { rejectionReason: placement.error, updatedAt: task.updatedAtNs }, context);
  return accept([{ kind: 'task', before: task, after }]);
}
