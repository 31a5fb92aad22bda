import { cells } from '../cells/cells.js';
import type { Controller } from '../controller.js';
import { type Change, type Context, type Decision, SLICE, together } from '../decision.js';
import { Heap } from '../heap.js';
import type { SlotKey } from '../lrps/transitions.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { restartAtNs } from './back-off.js';
import { convergeSlot } from './lrps.js';
import { convergeTask, DEFAULT_TASK_LIMITS } from './tasks.js';

type Due = { readonly atNs: bigint } & ({ readonly slot: SlotKey } | { readonly taskGuid: string });

/** Converges what cannot wait for the next pass: the work of a cell that is lost, and a back-off that has run out. */
export class PromptConvergence implements Controller {
  readonly #due = new Heap<Due>(({ atNs }) => atNs);

  constructor(state: State) {
    for (const { slots, tally } of state.processes.values()) {
      if (tally.CRASHED > 0) for (const { ordinary } of slots.values()) this.#watchCrashed(state, ordinary);
    }
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'slot' && change.after.ordinary !== change.before.ordinary) {
      this.#watchCrashed(state, change.after.ordinary);
    } else if (cells.owns(change) && (change.after?.status ?? 'lost') === 'lost') {
      const { instances, tasks } = state.ledger(change.key);
      for (const slot of instances) this.#due.push({ atNs: 0n, slot });
      for (const { taskGuid } of tasks) this.#due.push({ atNs: 0n, taskGuid });
    }
  }

  step(state: State, context: Context): Decision | undefined {
    // Many at once, since placement holds an auction, which looks at every cell, after each step.
    const decisions = new Map<string, Decision>();
    for (let taken = 0; taken < SLICE && (this.dueAtNs() ?? Infinity) <= context.nowNs; taken++) {
      const due = this.#due.pop()!;
      if ('slot' in due)
        decisions.set(`${due.slot.index} ${due.slot.processGuid}`, convergeSlot(state, due.slot, context));
      else decisions.set(`task ${due.taskGuid}`, convergeTask(state, due.taskGuid, DEFAULT_TASK_LIMITS, context));
    }
    return decisions.size > 0 ? together([...decisions.values()]) : undefined;
  }

  dueAtNs(): bigint | undefined {
    return this.#due.peek()?.atNs;
  }

  #watchCrashed(state: State, copy: InstanceRecord | undefined): void {
    const atNs = copy?.state === 'CRASHED' ? restartAtNs(state, copy) : undefined;
    if (copy && atNs !== undefined)
      this.#due.push({ atNs, slot: { processGuid: copy.processGuid, index: copy.index } });
  }
}
