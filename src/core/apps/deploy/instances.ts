// How many instances a deploy gives each service, and how that is taken back.
import type { Service } from '../../../manifest/manifest.js';
import type { State } from '../../state/state.js';
import { type App, goalOf, isPreparing, type Revision, type ServiceLrp } from '../records.js';
import { within } from '../scaling/autoscale.js';
import { cellsFor } from '../scaling/per-cell.js';

/** A deploy changes the numbers of an LRP that it keeps at once, since fewer instances may be what makes room for it. */
export function resized(lrp: ServiceLrp, instances: number, surge = lrp.surge): ServiceLrp {
  if (instances === lrp.instances && surge === lrp.surge) return lrp;
  if (lrp.role !== 'serving') return { ...lrp, instances, surge };
  return { ...lrp, instances, surge, beforeDeploy: lrp.beforeDeploy ?? { instances: lrp.instances, surge: lrp.surge } };
}

export function asBeforeDeploy({ beforeDeploy, ...lrp }: ServiceLrp): ServiceLrp {
  return { ...lrp, ...beforeDeploy };
}

function instancesLike(app: App, lrp: ServiceLrp | undefined, { name, spec, instances, autoscale }: Service): number {
  if (!lrp || Boolean(lrp.cells) !== Boolean(spec.perCell)) return instances;
  if (autoscale && !app.scaledByHand?.includes(name)) return within(autoscale, lrp.instances);
  // A service with volumes has one instance at most, which says nothing of how many it needs without them.
  if (spec.volumes) return Math.min(lrp.instances, 1);
  return lrp.hasVolumes && lrp.instances > 0 ? instances : lrp.instances;
}

function withInstancesOf(app: App, lrps: readonly ServiceLrp[], content: Revision): Revision {
  const scaled = (service: Service): Service => ({
    ...service,
    instances: instancesLike(app, goalOf(lrps, service.name), service),
  });
  return { ...content, services: content.services.map(scaled) };
}

/** The number with which an apply leaves a service. One that scales itself goes on from where it is. */
export function instancesFor(state: State, app: App, { name, spec, instances, autoscale }: Service): number {
  const goal = goalOf(app.lrps, name);
  if (spec.perCell) return cellsFor(state, spec, goal).length;
  return autoscale ? within(autoscale, goal?.instances ?? 0) : instances;
}

/** With the numbers that the app is heading for. A revision that is being prepared has not given its own yet. */
export function withCurrentInstances(app: App, content: Revision): Revision {
  return isPreparing(app) ? content : withInstancesOf(app, app.lrps, content);
}

/** With the numbers that the app would have if its deploy failed now. */
export function withLiveInstances(app: App, content: Revision): Revision {
  return withInstancesOf(app, app.lrps.filter(({ role }) => role === 'serving').map(asBeforeDeploy), content);
}
