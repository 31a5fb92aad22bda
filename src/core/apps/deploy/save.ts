import { skepRoutes } from '../../../api/routing/routes.js';
import { same, type Service } from '../../../manifest/manifest.js';
import { lrpOf } from '../../../manifest/workloads.js';
import { create } from '../../../model/messages.js';
import { routesFrom } from '../../../model/route-values.js';
import { accept, type Change, type Context, type Decision, together } from '../../decision.js';
import { desireLrp, pinLrp, removeLrp, updateLrp } from '../../lrps/desired.js';
import { routesOfRecord } from '../../routing/table.js';
import type { State } from '../../state/state.js';
import { buildUses } from '../builds/records.js';
import { imagePins } from '../images/pins.js';
import { deployRunOf, stopRun } from '../jobs/runs.js';
import {
  type App,
  apps,
  contentOf,
  crashes,
  isPreparing,
  isRolling,
  pinnedValues,
  type Revision,
  revisionIn,
  revisionKey,
  revisions,
  type ServiceLrp,
  serviceOf,
  type Values,
} from '../records.js';
import { providerPins } from '../resources/provider-pins.js';
import { routesFor } from '../routes.js';
import { portOf } from '../values/addresses.js';
import { keepRooms } from './keep-room.js';

const KEPT_REVISIONS = 10;

const isDesired = ({ role, count }: ServiceLrp): boolean => role !== 'outgoing' || count > 0;

/** Leaves out what is no longer needed, and is the same object if there is nothing of the kind. */
function pruned(state: State, app: App): App {
  const first = app.revisions.length - KEPT_REVISIONS;
  const inUse = new Set(app.lrps.filter(isDesired).map(({ revision }) => revision));
  // A run of failures must not push out the revision that a rollback would go to.
  inUse.add(app.revisions.findLast((revision) => revision.state === 'replaced')?.number ?? 0);
  const kept = app.revisions.filter(
    (revision, at) => at >= first || revision.state === 'live' || inUse.has(revision.number),
  );
  const lrps = app.lrps.filter((lrp) => isDesired(lrp) || state.processes.has(lrp.processGuid));
  const services = new Set(lrps.map(({ service }) => service));
  const ports = app.ports.filter(({ service }) => services.has(service));
  const isSame =
    kept.length === app.revisions.length && lrps.length === app.lrps.length && ports.length === app.ports.length;
  return isSame ? app : { ...app, revisions: kept, lrps, ports };
}

/** `service` is as the LRP's present revision has it, which may have changed its routes but not its spec. */
function matchLrp(state: State, app: App, lrp: ServiceLrp, service: () => Service, context: Context): Decision {
  const { service: name, revision, processGuid, cells } = lrp;
  const instances = cells?.length ?? lrp.count;
  const desired = state.desired.get(processGuid);
  if (!isDesired(lrp)) return desired ? removeLrp(state, processGuid, context) : accept();
  if (!desired && lrp.role === 'incoming' && instances === 0) return accept();
  const wanted = routesFor(app, service());
  const isRouted = desired !== undefined && same(routesOfRecord(desired), wanted);
  const isPlaced = !cells || same<readonly string[] | undefined>(desired?.policy?.cells, cells);
  if (isRouted && isPlaced && desired.instances === instances) return accept();
  const routes = isRouted ? undefined : routesFrom(skepRoutes(wanted));
  if (desired && cells) return pinLrp(state, desired, { cells, routes }, context);
  if (desired) return updateLrp(state, processGuid, create('DesiredLRPUpdate', { instances, routes }), context);
  const made = lrpOf(service().spec, { app: app.name, name, revision }, processGuid, instances);
  const hostPort = (lrp.hasVolumes && made.ports.length > 0 && portOf(app, name, 'cell')) || 0;
  return desireLrp(
    state,
    { ...made, routes, policy: { ...made.policy!, hostPort, cells: [...(cells ?? [])] } },
    context,
  );
}

/** A job that has yet to start for a deploy that is over. One that runs is left to finish, unless it is a fetch. */
function pointlessRuns(state: State, before: App | undefined, after: App, context: Context): Decision[] {
  // A removal stops every run itself.
  if (!before || !isRolling(before) || after.revisions.length === 0) return [];
  return before.deploy.runs.flatMap(([job, id]) => {
    const run =
      isRolling(after) && after.deploy.runs.some(([, kept]) => kept === id)
        ? undefined
        : deployRunOf(state, before, job);
    return run?.state === 'waiting' || run?.isFetch ? stopRun(state, run.id, context) : [];
  });
}

function leftovers(state: State, before: App | undefined, after: App): Change[] {
  const listed = new Set(after.lrps.map(({ processGuid }) => processGuid));
  return [
    ...(before?.revisions ?? [])
      .filter(({ number }) => !after.revisions.some((kept) => kept.number === number))
      .map(({ number }) => revisionKey(after.name, number))
      .flatMap((key): Change[] => [
        revisions.put(state, key, undefined),
        ...(pinnedValues.get(state, key) ? [pinnedValues.put(state, key, undefined)] : []),
        ...(imagePins.get(state, key) ? [imagePins.put(state, key, undefined)] : []),
        ...(providerPins.get(state, key) ? [providerPins.put(state, key, undefined)] : []),
        ...(buildUses.get(state, key) ? [buildUses.put(state, key, undefined)] : []),
      ]),
    ...(before?.lrps ?? [])
      .filter(({ processGuid }) => !listed.has(processGuid) && crashes.get(state, processGuid))
      .map(({ processGuid }) => crashes.put(state, processGuid, undefined)),
  ];
}

/**
 * Stores an app, and makes the desired LRPs what it lists. Every change to an app ends here, so the rest only work out
 * what its document should be. `added` is whatever is new about its last revision.
 */
export function saveApp(
  state: State,
  wanted: App,
  context: Context,
  added: { content?: Revision; values?: Values } = {},
): Decision {
  const before = apps.get(state, wanted.name);
  const app = pruned(state, wanted);
  const after = app.revisions.length + app.lrps.length === 0 ? undefined : app;
  const lastKey = revisionKey(app.name, app.revisions.at(-1)?.number ?? 0);
  const live = contentOf(state, app, revisionIn(app, 'live'));
  const deploying = added.content ?? contentOf(state, app, revisionIn(app, 'deploying'));
  const serviceFor = (lrp: ServiceLrp): Service => {
    if (lrp.role === 'outgoing' || (lrp.role === 'incoming' && isPreparing(app))) return serviceOf(state, app, lrp);
    return (lrp.role === 'serving' ? live : deploying).services.find(({ name }) => name === lrp.service)!;
  };
  return together([
    accept([
      ...(added.content ? [revisions.put(state, lastKey, added.content)] : []),
      ...(Object.keys(added.values ?? {}).length > 0 ? [pinnedValues.put(state, lastKey, added.values)] : []),
      ...(after === before ? [] : [apps.put(state, app.name, after)]),
      ...leftovers(state, before, app),
      ...keepRooms(state, before, app),
    ]),
    ...wanted.lrps.map((lrp) => matchLrp(state, app, lrp, () => serviceFor(lrp), context)),
    ...pointlessRuns(state, before, app, context),
  ]);
}
