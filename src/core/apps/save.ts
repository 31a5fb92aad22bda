import { skepRoutes } from '../../api/routing/routes.js';
import { lrpOf } from '../../manifest/workloads.js';
import { create } from '../../model/messages.js';
import { routesFrom } from '../../model/route-values.js';
import { accept, type Change, type Context, type Decision, together } from '../decision.js';
import { desireLrp, removeLrp, updateLrp } from '../lrps/desired.js';
import type { State } from '../state/state.js';
import {
  type App,
  apps,
  contentOf,
  crashes,
  type Revision,
  revisionIn,
  revisionKey,
  revisions,
  type ServiceLrp,
} from './records.js';
import { publicRoutesOf } from './routes.js';

const KEPT_REVISIONS = 10;

/** Leaves out what is no longer needed, and is the same object if there is nothing of the kind. */
function pruned(state: State, app: App): App {
  const first = app.revisions.length - KEPT_REVISIONS;
  const kept = app.revisions.filter((revision, at) => at >= first || revision.state === 'live');
  const lrps = app.lrps.filter(({ role, processGuid }) => role !== 'outgoing' || state.processes.has(processGuid));
  return kept.length === app.revisions.length && lrps.length === app.lrps.length
    ? app
    : { ...app, revisions: kept, lrps };
}

function matchLrp(state: State, app: App, lrp: ServiceLrp, content: Revision, context: Context): Decision {
  const { service, revision, processGuid, instances, role } = lrp;
  const desired = state.desired.get(processGuid);
  if (role === 'outgoing') return desired ? removeLrp(state, processGuid, context) : accept();
  if (desired?.instances === instances) return accept();
  if (desired) return updateLrp(state, processGuid, create('DesiredLRPUpdate', { instances }), context);
  const work = content.services.find(({ name }) => name === service)!;
  const routes = routesFrom(skepRoutes(publicRoutesOf(app.name, work)));
  const owner = { app: app.name, name: service, revision };
  return desireLrp(state, { ...lrpOf(work.spec, owner, processGuid, instances), routes }, context);
}

function leftovers(state: State, before: App | undefined, after: App): Change[] {
  const listed = new Set(after.lrps.map(({ processGuid }) => processGuid));
  return [
    ...(before?.revisions ?? [])
      .filter(({ number }) => !after.revisions.some((kept) => kept.number === number))
      .map(({ number }) => revisions.put(state, revisionKey(after.name, number), undefined)),
    ...(before?.lrps ?? [])
      .filter(({ processGuid }) => !listed.has(processGuid) && crashes.get(state, processGuid))
      .map(({ processGuid }) => crashes.put(state, processGuid, undefined)),
  ];
}

/**
 * Stores an app, and makes the desired LRPs what it lists. Every change to an app ends here, so the rest only work out
 * what its document should be. `added` is the content of its last revision, if that is new.
 */
export function saveApp(state: State, wanted: App, context: Context, added?: Revision): Decision {
  const before = apps.get(state, wanted.name);
  const app = pruned(state, wanted);
  const after = app.revisions.length + app.lrps.length === 0 ? undefined : app;
  const live = contentOf(state, app, revisionIn(app, 'live'));
  const deploying = added ?? contentOf(state, app, revisionIn(app, 'deploying'));
  return together([
    accept([
      ...(added ? [revisions.put(state, revisionKey(app.name, app.revisions.at(-1)!.number), added)] : []),
      ...(after === before ? [] : [apps.put(state, app.name, after)]),
      ...leftovers(state, before, app),
    ]),
    ...wanted.lrps.map((lrp) => matchLrp(state, app, lrp, lrp.role === 'incoming' ? deploying : live, context)),
  ]);
}
