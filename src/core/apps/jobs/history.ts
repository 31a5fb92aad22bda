import type { Run } from '../../../api/apps/runs.js';
import type { State } from '../../state/state.js';
import type { App } from '../records.js';
import { runsOf } from './runs.js';

/** The runs of a job that succeeded, or failed with no retry to follow, in the order in which they ended. */
export function endedRunsOf(state: State, app: App, job: string): Run[] {
  return runsOf(state, app, job, Infinity)
    .filter((run) => run.state === 'succeeded' || (run.state === 'failed' && run.retriedAs === undefined))
    .reverse()
    .sort((a, b) => Date.parse(a.endedAt!) - Date.parse(b.endedAt!));
}
