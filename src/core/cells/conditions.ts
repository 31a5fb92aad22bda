import type { CellCondition } from '../../api/link.js';
import { accept, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

/** What each linked cell last said of itself. A cell of the first release says nothing. */
export const cellConditions = new Table<CellCondition>('cell-condition', 'volatile');

export function noteCondition(state: State, cellId: string, condition: CellCondition | undefined): Decision {
  return accept(condition || cellConditions.get(state, cellId) ? [cellConditions.put(state, cellId, condition)] : []);
}
