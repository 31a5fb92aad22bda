import { type Context, type Decision, inSlices, together } from '../decision.js';
import type { State } from '../state/state.js';
import { apps, noSuchApp, runs, type ServiceLrp } from './records.js';
import { stopRun } from './runs.js';
import { saveApp } from './save.js';

/** The app's document stays until its instances have stopped. */
export function remove(state: State, name: string, context: Context): Decision {
  const app = apps.get(state, name);
  if (!app) return noSuchApp(state, name);
  const lrps = app.lrps.map((lrp): ServiceLrp => ({ ...lrp, role: 'outgoing', count: 0 }));
  const unfinished = [...runs.all(state).values()].filter((run) => run.app === name && !run.endedAt);
  return together([
    saveApp(state, { ...app, revisions: [], lrps, deploy: undefined }, context),
    inSlices(
      unfinished.map(({ id }) => id),
      stopRun,
    )(state, context),
  ]);
}
