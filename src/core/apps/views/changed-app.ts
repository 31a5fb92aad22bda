import type { Change } from '../../decision.js';
import { openProblems } from '../../open-problems.js';
import { reaches } from '../../routing/reach.js';
import { ownerOf } from '../process-guids.js';
import { apps, runs } from '../records.js';

/** The app whose status a change may alter. */
export function appTouchedBy(change: Change): string | undefined {
  if (change.kind === 'slot') return ownerOf(change.processGuid)?.app;
  if (change.kind === 'task') return (change.after ?? change.before)!.policy?.owner?.app;
  if (runs.owns(change)) return change.after?.app;
  if (openProblems.owns(change)) return (change.after ?? change.before)?.problem.app;
  if (reaches.owns(change)) return ownerOf(change.key)?.app;
  return apps.owns(change) ? change.key : undefined;
}
