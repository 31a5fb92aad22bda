// Deploys of what an app has had before.
import type { Applied } from '../../../api/apps/apps.js';
import { type Context, type Decision, refuse } from '../../decision.js';
import type { State } from '../../state/state.js';
import { apps, contentOf, noSuchApp, noSuchWork, revisionIn, valuesOf } from '../records.js';
import { onlySecrets } from '../secrets/secrets.js';
import { beginDeploy, withCurrentInstances } from './begin.js';

/** Goes back to a kept revision and its secrets: by default the one before the live one, or in a deploy the live one. */
export function rollBack(
  state: State,
  { app: name, revision, by }: { app: string; revision?: number; by?: string },
  context: Context,
): Decision<Applied> {
  const app = apps.get(state, name);
  if (!app?.revisions.length) return noSuchApp(state, name);
  const target = app.revisions.findLast((kept) =>
    revision === undefined ? kept.state === (app.deploy ? 'live' : 'replaced') : kept.number === revision,
  );
  if (!target) {
    const lack = revision === undefined ? 'no earlier revision that was live' : `no revision ${revision}`;
    return refuse('ResourceNotFound', `${name} has ${lack}. skep history ${name} lists those that are kept.`);
  }
  // An old migration may not know today's data, and must not stand in the way of going back.
  const jobs = target.state === 'live' || target.state === 'replaced' ? 'skip' : 'run';
  const content = withCurrentInstances(app, contentOf(state, app, target));
  const secrets = onlySecrets(valuesOf(state, app, target.number));
  return beginDeploy(
    state,
    app,
    { content, secrets, jobs, by, cause: `rollback to revision ${target.number}` },
    context,
  );
}

/** Replaces the instances of one service, or of all, with equal ones. */
export function restart(
  state: State,
  { app: name, service, by }: { app: string; service?: string; by?: string },
  context: Context,
): Decision<Applied> {
  const app = apps.get(state, name);
  if (!app?.revisions.length) return noSuchApp(state, name);
  const live = revisionIn(app, 'live');
  if (app.deploy)
    return refuse('ResourceConflict', `${name} is deploying. Wait for that, or end it with skep rollback.`);
  if (!live) return refuse('ResourceConflict', `${name} has no live revision. Deploy one with skep apply.`);
  const content = withCurrentInstances(app, contentOf(state, app, live));
  const names = content.services.map((known) => known.name);
  if (service !== undefined && !names.includes(service)) return noSuchWork(name, 'service', service, names);
  if (names.length === 0) return refuse('InvalidRequest', `${name} has no services`);
  const secrets = onlySecrets(valuesOf(state, app, live.number));
  const [restarts, cause] = service === undefined ? [names, 'restart'] : [[service], `restart of ${service}`];
  return beginDeploy(state, app, { content, secrets, restarts, jobs: 'skip', by, cause }, context);
}
