import { accept, type Context, type Decision, inSlices, refuse, together } from '../../decision.js';
import type { State } from '../../state/state.js';
import { stopRun } from '../jobs/runs.js';
import { apps, type ServiceLrp, unfinishedRunsOfApp } from '../records.js';
import { noSuchApp } from '../refusals.js';
import { markUnwanted } from '../resources/deploy.js';
import { protectionOf } from '../resources/protection.js';
import { mayExist, resourceDeploys, resourcesOf } from '../resources/records.js';
import { lacksForResources, unlessLacking } from '../rights/revisions.js';
import { saveApp } from './save.js';

/** Stops the app's instances and runs. Its record stays until the instances have stopped. */
export function remove(state: State, name: string, context: Context): Decision {
  const app = apps.get(state, name);
  if (!app) return noSuchApp(state, name);
  const lrps = app.lrps.map((lrp): ServiceLrp => ({ ...lrp, role: 'outgoing', count: 0 }));
  return together([
    saveApp(state, { ...app, revisions: [], lrps, deploy: undefined }, context),
    inSlices([...unfinishedRunsOfApp(state, name).keys()], stopRun)(state, context),
  ]);
}

/** Resources that could not be deleted outlive their app, and removing it again retries them. */
export function removeWithResources(
  state: State,
  { app, deleteResources }: { app: string; deleteResources?: boolean },
  context: Context,
): Decision {
  const permitted = unlessLacking(lacksForResources(state, context.viewer, app));
  if (!permitted.ok) return permitted;
  const records = resourcesOf(state, app);
  const protection = protectionOf(state, records);
  if (protection) return refuse('ResourceConflict', `${app} was not removed: ${protection}`);
  const names = records.filter(mayExist).map(({ name }) => name);
  if (names.length > 0 && !deleteResources) {
    return refuse('ResourceConflict', `removing ${app} would delete ${names.join(', ')}, which was not confirmed`);
  }
  return together([
    records.length > 0 && !apps.get(state, app) ? accept() : remove(state, app, context),
    accept([
      ...records.filter(({ stage }) => stage !== 'deleting').map((record) => markUnwanted(state, record)),
      ...(resourceDeploys.get(state, app) ? [resourceDeploys.put(state, app, undefined)] : []),
    ]),
  ]);
}
