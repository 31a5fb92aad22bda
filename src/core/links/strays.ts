import type { Report, Subject } from '../../api/link.js';
import { accept, type Decision } from '../decision.js';
import { isHeld } from '../hold/hold.js';
import { copyHeldBy } from '../lrps/transitions.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { isExpectedTask } from './reports.js';

/** By cell: what runs there although the records do not want it, and would have been stopped but for the hold. */
export const strays = new Table<readonly Subject[]>('stray', 'volatile');

export function noteStrays(state: State, cellId: string, containers: readonly Report[]): Decision {
  if (!isHeld(state)) return accept(strays.get(state, cellId) ? [strays.put(state, cellId, undefined)] : []);
  const isStray = (report: Report): boolean => {
    const { subject, id } = report;
    if (report.state === 'completed') return false;
    if (subject.kind === 'task') return !isExpectedTask(state.tasks.get(subject.taskGuid), cellId, report);
    return copyHeldBy(state.slot(subject.processGuid, subject.index), { instanceGuid: id, cellId })?.stopping ?? true;
  };
  return accept([
    strays.put(
      state,
      cellId,
      containers.filter(isStray).map(({ subject }) => subject),
    ),
  ]);
}
