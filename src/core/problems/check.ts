import type { Problem } from '../../api/problems.js';
import type { Change } from '../decision.js';
import type { OpenProblem } from '../open-problems.js';
import type { State } from '../state/state.js';
import type { Table } from '../state/table.js';

type Derived = 'id' | 'subject' | 'since' | 'degrades';

/** A problem as a check states it. Without `since`, it began when it was first found. */
export interface Finding
  extends Omit<Problem, Derived | 'obstacles'>, Partial<Pick<Problem, Exclude<Derived, 'id'>>>, Partial<Alerting> {
  /** Sets it apart from others of its type and subject. */
  readonly key?: string;
}

type Alerting = Pick<OpenProblem, 'topic' | 'alert'>;

export interface Look {
  readonly nowNs: bigint;
  /** Asks for another look when time alone will change the answer. */
  againAt(atNs: bigint): void;
}

/** Finds some kinds of problem, one subject at a time. A subject is looked at only when a change may concern it. */
export interface Check {
  /** Those that may have a problem when the state has been loaded. */
  readonly subjects: Iterable<string>;
  /** Spares it the changes of LRPs, instances and tasks, which are most of them. */
  readonly documentsOnly?: true;
  /** It sees every change, so it must be quick. */
  notice(change: Change, state: State, review: (subject: string) => void): void;
  find(state: State, subject: string, look: Look): Finding[];
}

export type MakeCheck = (state: State) => Check;

/** A check of each record of a table. It looks again when that key changes in one of the `related` tables too. */
export function tableCheck<Value>(
  table: Table<Value>,
  find: (state: State, key: string, value: Value, look: Look) => Finding[],
  related: readonly Pick<Table<never>, 'name'>[] = [],
): MakeCheck {
  const names = new Set([table, ...related].map(({ name }) => name));
  return (loaded) => ({
    subjects: table.all(loaded).keys(),
    documentsOnly: true,
    notice(change, _state, review) {
      if (change.kind === 'document' && names.has(change.table.name)) review(change.key);
    },
    find(state, key, look) {
      const value = table.get(state, key);
      return value === undefined ? [] : find(state, key, value, look);
    },
  });
}
