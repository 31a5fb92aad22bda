// How many instances a deploy gives each service, and how that is taken back.
import type { Service } from '../../../manifest/manifest.js';
import { type App, goalOf, isPreparing, type Revision, type ServiceLrp } from '../records.js';

/** A deploy changes the numbers of an LRP that it keeps at once, since fewer instances may be what makes room for it. */
export function resized(lrp: ServiceLrp, instances: number, surge = lrp.surge): ServiceLrp {
  if (instances === lrp.instances && surge === lrp.surge) return lrp;
  if (lrp.role !== 'serving') return { ...lrp, instances, surge };
  return { ...lrp, instances, surge, beforeDeploy: lrp.beforeDeploy ?? { instances: lrp.instances, surge: lrp.surge } };
}

export function asBeforeDeploy({ beforeDeploy, ...lrp }: ServiceLrp): ServiceLrp {
  return { ...lrp, ...beforeDeploy };
}

function instancesLike(lrp: ServiceLrp | undefined, { spec, instances }: Service): number {
  if (!lrp) return instances;
  // A service with volumes has one instance at most, which says nothing of how many it needs without them.
  if (spec.volumes) return Math.min(lrp.instances, 1);
  return lrp.hasVolumes && lrp.instances > 0 ? instances : lrp.instances;
}

function withInstancesOf(lrps: readonly ServiceLrp[], content: Revision): Revision {
  const scaled = (service: Service): Service => ({
    ...service,
    instances: instancesLike(goalOf(lrps, service.name), service),
  });
  return { ...content, services: content.services.map(scaled) };
}

/** With the numbers that the app is heading for. A revision that is being prepared has not given its own yet. */
export function withCurrentInstances(app: App, content: Revision): Revision {
  return isPreparing(app) ? content : withInstancesOf(app.lrps, content);
}

/** With the numbers that the app would have if its deploy failed now. */
export function withLiveInstances(app: App, content: Revision): Revision {
  return withInstancesOf(app.lrps.filter(({ role }) => role === 'serving').map(asBeforeDeploy), content);
}
