// How a server learns that its store has lost changes which a cell acted on. A term is the time from one loading of the
// state to the next, and has a random id. The server counts each term's commits that give cells work. A cell keeps the
// latest id and count that it saw, its mark, and shows that when it connects.
import * as z from 'zod';
import { Task_State } from '../../model/schemas.js';
import { links } from '../cells/cells.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { beginHold, currentHold, holds, isHeld } from './hold.js';

const TERMS_KEPT = 1000;

const storedTerm = z.object({ number: z.int(), commits: z.int() });
type Term = Readonly<z.infer<typeof storedTerm>>;

export const terms = new Table<Term>('term', storedTerm);

export function markOf(termId: string, { number, commits }: Term): string {
  return `${number}/${commits}/${termId}`;
}

export function isAheadOfStore(state: State, mark: string | undefined): boolean {
  if (mark === undefined) return false;
  const [number, commits, termId = ''] = mark.split('/');
  const term = terms.get(state, termId);
  if (term) return Number(commits) > term.commits;
  const numbers = [...terms.all(state).values()].map((kept) => kept.number);
  const isForgotten = numbers.length >= TERMS_KEPT && Number(number) < Math.min(...numbers);
  return !isForgotten;
}

export class MarkController implements Controller {
  #termId: string | undefined;
  #due = false;

  notice(change: Change, state: State): void {
    if (change.kind === 'document') this.#due ||= links.owns(change) || (holds.owns(change) && !isHeld(state));
    else if (change.kind === 'slot') this.#due ||= links.get(state, change.after.ordinary?.cellId ?? '') === true;
    else if (change.kind === 'task')
      this.#due ||= change.after?.state === Task_State.Running && links.get(state, change.after.cellId) === true;
  }

  step(state: State, context: Context): Decision | undefined {
    const hold = currentHold(state);
    if (hold && hold.sinceNs === undefined) return beginHold(state, hold.cause, context);
    if (!this.#due) return undefined;
    this.#due = false;
    const termId = (this.#termId ??= context.newGuid());
    const term = terms.get(state, termId);
    if (term) return accept([terms.put(state, termId, { ...term, commits: term.commits + 1 })]);
    const earlier = [...terms.all(state)].sort(([, a], [, b]) => b.number - a.number);
    return accept([
      ...earlier.slice(TERMS_KEPT - 1).map(([id]) => terms.put(state, id, undefined)),
      terms.put(state, termId, { number: (earlier[0]?.[1].number ?? 0) + 1, commits: 0 }),
    ]);
  }
}
