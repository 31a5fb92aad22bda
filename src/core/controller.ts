import type { Change, Context, Decision } from './decision.js';
import type { State } from './state/state.js';
import { WorkQueue } from './work-queue.js';

/**
 * Makes the decisions that nobody asks for: placement, restarts, rollouts. It is shown every change and remembers only
 * what needs a look, so it is made anew, from the state, whenever the state is loaded. It steps before each commit, so
 * what it decides is usually committed together with its cause.
 */
export interface Controller {
  /** What it has yet to look at. The queue has it woken, and retries a key whose decision fails. */
  readonly queue?: Pick<WorkQueue, 'dueAtNs' | 'isHolding' | 'succeeded' | 'failed' | 'report'>;
  /** Called once the change's whole decision is applied. It must be quick, since it sees everything. */
  notice(change: Change, state: State, caller?: string): void;
  /** One bounded decision, or `undefined` when there is nothing more to do for now. */
  step(state: State, context: Context): Decision<unknown> | undefined;
  /** When it wants to step even if nothing has changed, apart from its queue's alarms. */
  dueAtNs?(): bigint | undefined;
}

export type MakeController = (state: State, context: Context) => Controller;
