import { cells, type Drain, isMissing } from '../cells/cells.js';
import type { Controller } from '../controller.js';
import { type Change, type Context, type Decision, SLICE, together } from '../decision.js';
import { changeSlot, isWanted, stopCopy } from '../lrps/instances.js';
import { unclaimed } from '../lrps/transitions.js';
import { nodes, traitsOf } from '../nodes/nodes.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { failTask } from '../tasks/tasks.js';
import { WorkQueue } from '../work-queue.js';
import { beginningMove, callOffMove, forbidsOverlap } from './move.js';

const isOverdue = (drain: Drain | undefined, nowNs: bigint): boolean =>
  drain?.deadlineNs !== undefined && BigInt(drain.deadlineNs) <= nowNs;

/** Why this copy may not stay on its cell, if it may not. */
function evictionOf(state: State, { cellId, processGuid }: InstanceRecord): string | undefined {
  if (cells.get(state, cellId)?.drain) return `its cell ${cellId} was drained`;
  const tolerated = state.desired.get(processGuid)?.needs.tolerate ?? [];
  const taint = traitsOf(state, cellId).taints.find(
    ({ key, effect }) => effect === 'NoExecute' && !tolerated.includes(key),
  );
  return taint && `its cell ${cellId} got the taint ${taint.key}:NoExecute`;
}

function vacateOrdinary(state: State, copy: InstanceRecord, cause: string, context: Context): Decision | undefined {
  const slot = state.slot(copy.processGuid, copy.index);
  const { drain } = cells.get(state, copy.cellId)!;
  const stop = (): Decision => stopCopy(state, copy, context);
  if (copy.hasVolumes) return drain?.force ? stop() : undefined;
  if (isOverdue(drain, context.nowNs) || !isWanted(state, copy)) return stop();
  // It can go nowhere else. Its app takes it off the cell.
  if (state.desired.get(copy.processGuid)!.isPinned) return undefined;
  if (forbidsOverlap(state, copy)) {
    const allServe = state.process(copy.processGuid).tally.routable >= state.desired.get(copy.processGuid)!.instances;
    return allServe || !copy.routable ? stop() : undefined;
  }
  if (copy.state !== 'RUNNING' || (slot.evacuating && !copy.routable)) {
    return changeSlot(state, copy, { ...slot, ordinary: unclaimed(copy, context, cause) });
  }
  // The copy of an earlier move has yet to end.
  if (slot.evacuating) return undefined;
  return changeSlot(state, copy, beginningMove(state, copy, { moving: 'vacate', cause }, context));
}

function vacate(state: State, copy: InstanceRecord, context: Context): Decision | undefined {
  const slot = state.slot(copy.processGuid, copy.index);
  const cause = evictionOf(state, copy);
  if (copy.stopping || copy === slot.suspect) return undefined;
  if (copy === slot.ordinary) return cause ? vacateOrdinary(state, copy, cause, context) : undefined;
  if (!cause) return copy.notes?.moving === 'vacate' ? callOffMove(state, copy) : undefined;
  if (!isOverdue(cells.get(state, copy.cellId)!.drain, context.nowNs)) return undefined;
  return stopCopy(state, copy, context);
}

/** Moves instances off cells that are drained or have a NoExecute taint. Tasks are left to finish. */
export class EvictionController implements Controller {
  readonly queue = new WorkQueue('drains');
  /** Where any change of an instance may let the next one move. */
  readonly #evicting = new Set<string>();
  #hasSlotChanged = false;

  constructor(state: State) {
    this.queue.addAll(cells.all(state).keys());
  }

  notice(change: Change): void {
    if (cells.owns(change) || nodes.owns(change)) this.queue.add(change.key);
    else this.#hasSlotChanged ||= change.kind === 'slot';
  }

  step(state: State, context: Context): Decision | undefined {
    if (this.#hasSlotChanged) this.queue.addAll(this.#evicting);
    this.#hasSlotChanged = false;
    return this.queue.decideNext(context, (cellId) => {
      this.#evicting.delete(cellId);
      if (!cells.get(state, cellId) || isMissing(state, cellId)) return undefined;
      const { drain } = cells.get(state, cellId)!;
      if (drain ?? traitsOf(state, cellId).taints.some(({ effect }) => effect === 'NoExecute'))
        this.#evicting.add(cellId);
      const deadlineNs = isOverdue(drain, context.nowNs) ? undefined : drain?.deadlineNs;
      this.queue.wakeAt(cellId, deadlineNs === undefined ? undefined : BigInt(deadlineNs));
      const decisions = this.#decideFor(state, cellId, context);
      if (decisions.length === 0) return undefined;
      this.queue.add(cellId);
      return together(decisions);
    });
  }

  #decideFor(state: State, cellId: string, context: Context): Decision[] {
    const { instances, tasks } = state.ledger(cellId);
    // One at a time for each LRP, since what is right for an instance may depend on its siblings.
    const decisions = new Map<string, Decision>();
    const isEvicting = this.#evicting.has(cellId);
    for (const copy of instances) {
      // Every cell is looked at after a load, and most have at most a move to call off.
      if (!isEvicting && copy.notes?.moving !== 'vacate') continue;
      const decision = decisions.has(copy.processGuid) ? undefined : vacate(state, copy, context);
      if (decision && decisions.set(copy.processGuid, decision).size >= SLICE) break;
    }
    const late = isOverdue(cells.get(state, cellId)!.drain, context.nowNs) ? [...tasks].slice(0, SLICE) : [];
    return [
      ...decisions.values(),
      ...late.map(({ taskGuid }) => failTask(state, taskGuid, `the drain of ${cellId} reached its deadline`, context)),
    ];
  }
}
