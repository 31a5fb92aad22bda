import type { Report } from '../../../api/link.js';
import type { State } from '../../state/state.js';
import { ownerOf } from '../process-guids.js';
import { revisionKey } from '../records.js';
import { concealer } from './values.js';

/** A cell's report without its work's secrets, since how work ended is shown in statuses and events. */
export function concealed(state: State, report: Report): Report {
  if (report.state !== 'completed') return report;
  const { subject, outcome } = report;
  const owner = subject.kind === 'instance' ? ownerOf(subject.processGuid) : undefined;
  const key = subject.kind === 'task' ? subject.taskGuid : owner && revisionKey(owner.app, owner.revision);
  if (key === undefined) return report;
  const conceal = concealer(state, key);
  return {
    ...report,
    outcome: { ...outcome, reason: conceal(outcome.reason), lastLines: outcome.lastLines.map(conceal) },
  };
}
