// Deploys of what an app has had before.
import type { Applied, RolledBack } from '../../../api/apps/apps.js';
import { answering, type Context, type Decision, refuse } from '../../decision.js';
import type { State } from '../../state/state.js';
import { apps, contentOf, revisionIn, valuesOf } from '../records.js';
import { noSuchApp, noSuchWork } from '../refusals.js';
import { currentSecrets, onlySecrets, secretReference, secretsIn } from '../secrets/secrets.js';
import { beginDeploy } from './begin.js';
import { withCurrentInstances, withLiveInstances } from './instances.js';

/** Goes back to a kept revision and its secrets: by default the one before the live one, or in a deploy the live one. */
export function rollBack(
  state: State,
  { app: name, revision, by, ...how }: { app: string; revision?: number; currentSecrets?: boolean; by?: string },
  context: Context,
): Decision<RolledBack> {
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
  const content = withLiveInstances(app, contentOf(state, app, target));
  const current = currentSecrets(state, name, content);
  const secrets = { ...onlySecrets(valuesOf(state, app, target.number)), ...(how.currentSecrets && current) };
  const cause = `rollback to revision ${target.number}${how.currentSecrets ? ', with current secrets' : ''}`;
  const begun = beginDeploy(
    state,
    app,
    { content, secrets, jobs, by, cause, images: { from: target.number } },
    context,
  );
  const olderSecrets = secretsIn(content).filter(
    (one) => secrets[secretReference(one)] !== current[secretReference(one)],
  );
  return begun.ok ? answering({ ...begun.value, target: target.number, olderSecrets }, begun) : begun;
}

/** Replaces the instances of one service, or of all, with equal ones. Their images' tags are looked up again. */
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
  const images = { pull: service === undefined };
  return beginDeploy(state, app, { content, secrets, restarts, images, jobs: 'skip', by, cause }, context);
}
