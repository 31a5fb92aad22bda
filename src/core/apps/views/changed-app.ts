import type { Change } from '../../decision.js';
import { ownerOf } from '../process-guids.js';
import { apps, runs } from '../records.js';

/** The app whose status a change may alter. */
export function appTouchedBy(change: Change): string | undefined {
  if (change.kind === 'slot') return ownerOf(change.processGuid)?.app;
  if (change.kind === 'task') return (change.after ?? change.before)!.policy?.owner?.app;
  if (runs.owns(change)) return change.after?.app;
  return apps.owns(change) ? change.key : undefined;
}
