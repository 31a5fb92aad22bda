import { cells } from '../cells/cells.js';
import type { Controller } from '../controller.js';
import { type Change, type Context, type Decision, SLICE, together } from '../decision.js';
import { isRepChange, repOf } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { parseSlotKey, slotKey, taskGuidIn, taskKey } from '../work-keys.js';
import { WorkQueue } from '../work-queue.js';
import { restartAtNs } from './back-off.js';
import { convergeSlot } from './lrps.js';
import { convergeTask, DEFAULT_TASK_LIMITS } from './tasks.js';

/** Converges what cannot wait for the next pass: the work of a cell that is lost, and a back-off that has run out. */
export class ConvergenceController implements Controller {
  readonly queue = new WorkQueue('convergence');

  constructor(state: State) {
    for (const { slots, tally } of state.processes.values()) {
      if (tally.CRASHED === 0) continue;
      for (const { ordinary } of slots.values()) if (ordinary?.state === 'CRASHED') this.queue.add(slotKey(ordinary));
    }
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'slot') {
      const { ordinary } = change.after;
      if (ordinary?.state === 'CRASHED' && ordinary !== change.before.ordinary) this.queue.add(slotKey(ordinary));
      // A rep only removes an instance that has ended. One that it could not even begin waits, or that would spin.
      const ended = ordinary ? undefined : change.before.ordinary;
      if (ended && (ended.stopping || ended.state === 'RUNNING') && repOf(state, ended.cellId))
        this.queue.add(slotKey(ended));
    } else if (isRepChange(change) || (cells.owns(change) && (change.after?.status ?? 'lost') === 'lost')) {
      const { instances, tasks } = state.ledger(change.key);
      for (const slot of instances) this.queue.add(slotKey(slot));
      for (const { taskGuid } of tasks) this.queue.add(taskKey(taskGuid));
    }
  }

  step(state: State, context: Context): Decision | undefined {
    // Many at once, since placement holds an auction, which looks at every cell, after each step.
    const keys = this.queue.take(context.nowNs, SLICE);
    return keys.length > 0 ? together(keys.map((key) => this.#converge(state, key, context))) : undefined;
  }

  #converge(state: State, key: string, context: Context): Decision {
    const taskGuid = taskGuidIn(key);
    if (taskGuid !== undefined) return convergeTask(state, taskGuid, DEFAULT_TASK_LIMITS, context);
    const slot = parseSlotKey(key);
    const { ordinary } = state.slot(slot.processGuid, slot.index);
    const atNs = ordinary?.state === 'CRASHED' ? restartAtNs(state, ordinary) : undefined;
    if (atNs !== undefined && atNs > context.nowNs) this.queue.wakeAt(key, atNs);
    return convergeSlot(state, slot, context);
  }
}
