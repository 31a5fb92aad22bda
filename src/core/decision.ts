import type { ToCell } from '../api/link.js';
import type { ErrorType } from '../model/errors.js';
import type { Change } from './state/change.js';
import type { State } from './state/state.js';
import type { Viewer } from './viewer.js';

export type { Change, DesiredChange, DocumentChange, SlotChange, TaskChange } from './state/change.js';

/** About as many records as one decision should touch, so that none holds up the server. */
export const SLICE = 500;

/** All that a decision may know of the world besides the state. */
export interface Context {
  readonly nowNs: bigint;
  /** A UUID that has not been used. */
  newGuid(): string;
  /** Who asks, where that can limit what is done or said. Absent for the server's own decisions. */
  readonly viewer?: Viewer;
}

/** A whole number from 0 to below the limit. New guids are the only randomness that a decision has. */
export function randomBelow(limit: number, context: Context): number {
  return [...context.newGuid()].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % limit, 0);
}

/** Carried out after the commit, or lost in a crash: whatever matters is derived again from the state. */
export type Effect =
  | { readonly kind: 'order'; readonly cellId: string; readonly order: ToCell }
  | { readonly kind: 'call-back'; readonly taskGuid: string }
  | { readonly kind: 'auction'; readonly work: string }
  | {
      readonly kind: 'call-rep';
      readonly cellId: string;
      readonly url: string;
      readonly path: string;
      readonly update?: object;
    };

export interface Accepted<Value = undefined> {
  readonly ok: true;
  readonly value: Value;
  readonly changes: readonly Change[];
  readonly effects: readonly Effect[];
  /** The next slice of long work, decided once this one is committed. The state may have moved on by then. */
  readonly next?: Decide<unknown>;
  /** Who asked for it, for the timeline. */
  readonly caller?: string;
}

/** Only skep's own routes answer `Forbidden`. */
export type RefusalType = ErrorType | 'Forbidden';

export interface Refused {
  readonly ok: false;
  readonly error: {
    readonly type: RefusalType;
    readonly message: string;
    /** A better message that names this app, for a caller who may know of it. Raw work has no app. */
    readonly naming?: { readonly app: string | undefined; readonly message: string };
  };
}

export type Decision<Value = undefined> = Accepted<Value> | Refused;
export type Decide<Value = undefined> = (state: State, context: Context) => Decision<Value>;

export function accept(changes: readonly Change[] = [], effects: readonly Effect[] = []): Accepted {
  return { ok: true, value: undefined, changes, effects };
}

export function refuse(type: RefusalType, message: string): Refused {
  return { ok: false, error: { type, message } };
}

/** The decision, with a value for its caller if it was accepted. */
export function answering<Value>(value: Value, decision: Decision<unknown>): Decision<Value> {
  return decision.ok ? { ...decision, value } : decision;
}

/** Decisions about different records as one, which is refused if any of them was. */
export function together(decisions: readonly Decision<unknown>[]): Decision {
  const changes: Change[] = [];
  const effects: Effect[] = [];
  const rest: Decide<unknown>[] = [];
  for (const decision of decisions) {
    if (!decision.ok) return decision;
    for (const change of decision.changes) changes.push(change);
    for (const effect of decision.effects) effects.push(effect);
    if (decision.next) rest.push(decision.next);
  }
  return { ok: true, value: undefined, changes, effects, next: inTurn(rest) };
}

function inTurn([first, ...rest]: readonly Decide<unknown>[]): Decide<unknown> | undefined {
  if (!first || rest.length === 0) return first;
  return (state, context) => {
    const decision = first(state, context);
    const accepted = decision.ok ? decision : accept();
    return { ...accepted, next: inTurn(accepted.next ? [accepted.next, ...rest] : rest) };
  };
}

/**
 * Decides about each item, a slice at a time. The items must concern different records. `later` tells that the slice
 * is not the first, so that the state has moved on since the items were chosen.
 */
export function inSlices<Item>(
  items: readonly Item[],
  decide: (state: State, item: Item, context: Context, later: boolean) => Decision<unknown>,
  from = 0,
): Decide {
  return (state, context) => {
    const decisions = items.slice(from, from + SLICE).map((item) => decide(state, item, context, from > 0));
    const slice = together(decisions.filter(({ ok }) => ok));
    return slice.ok && from + SLICE < items.length ? { ...slice, next: inSlices(items, decide, from + SLICE) } : slice;
  };
}
