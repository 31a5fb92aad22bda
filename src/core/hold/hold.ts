// A store that went back in time destroys nothing: until an operator resumes, no container is stopped, and no task that
// may have run already is started.
import * as z from 'zod';
import { accept, type Context, type Decision } from '../decision.js';
import type { TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

const storedHold = z.object({
  /** `restore`, or a sentence. */
  cause: z.string(),
  /** When a server first knew of it, in decimal nanoseconds. A restore leaves this for the server to fill in. */
  sinceNs: z.string().optional(),
});
export type Hold = Readonly<z.infer<typeof storedHold>>;

/** Under `cluster` the hold in force, which is also the row that a restore writes; under `last` the one before. */
export const holds = new Table<Hold>('hold', storedHold);

export function currentHold(state: State): Hold | undefined {
  return holds.get(state, 'cluster');
}

export function isHeld(state: State): boolean {
  return currentHold(state) !== undefined;
}

/** Whether a record written then may have had a future that the store has forgotten. */
export function predatesHold(state: State, atNs: bigint): boolean {
  const hold = currentHold(state) ?? holds.get(state, 'last');
  return hold !== undefined && (hold.sinceNs === undefined || atNs <= BigInt(hold.sinceNs));
}

export function isHeldBack(state: State, task: TaskRecord): boolean {
  return isHeld(state) && predatesHold(state, task.createdAtNs);
}

export function beginHold(state: State, cause: string, { nowNs }: Context): Decision {
  const hold = currentHold(state) ?? { cause };
  return accept(hold.sinceNs ? [] : [holds.put(state, 'cluster', { ...hold, sinceNs: String(nowNs) })]);
}

export function endHold(state: State, { nowNs }: Context): Decision {
  const hold = currentHold(state);
  if (!hold) return accept();
  return accept([
    holds.put(state, 'last', { sinceNs: String(nowNs), ...hold }),
    holds.put(state, 'cluster', undefined),
  ]);
}
