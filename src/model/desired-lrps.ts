import { nextTag } from './actual-lrps.js';
import { eraOf, type EraOptions } from './era.js';
import { given, isNil } from './go/nil.js';
import { create, type MessageInit } from './messages.js';
import type {
  DesiredLRP,
  DesiredLRPKey,
  DesiredLRPResource,
  DesiredLRPRunInfo,
  DesiredLRPSchedulingInfo,
} from './schemas.js';

export const PRELOADED_ROOT_FS_SCHEME = 'preloaded';

/** The `root_fs` that names one of a cell's stacks. */
export function preloadedRootFs(stack: string): string {
  return `${PRELOADED_ROOT_FS_SCHEME}:${stack}`;
}

export function keyOf({ processGuid, domain, logGuid }: DesiredLRP): DesiredLRPKey {
  return create('DesiredLRPKey', { processGuid, domain, logGuid });
}

export function resourceOf({ memoryMb, diskMb, rootFs, maxPids }: DesiredLRP): DesiredLRPResource {
  return create('DesiredLRPResource', { memoryMb, diskMb, rootFs, maxPids });
}

/** The part of an LRP that placement needs. */
export function schedulingInfoOf(lrp: DesiredLRP): DesiredLRPSchedulingInfo {
  return create('DesiredLRPSchedulingInfo', {
    desiredLrpKey: keyOf(lrp),
    annotation: lrp.annotation,
    instances: lrp.instances,
    desiredLrpResource: resourceOf(lrp),
    routes: lrp.routes,
    modificationTag: lrp.modificationTag,
    volumePlacement: { driverNames: given(lrp.volumeMounts.map((mount) => mount.driver)) },
    placementTags: lrp.placementTags,
  });
}

/** An LRP with only the fields that a router needs. */
export function routingInfoOf(lrp: DesiredLRP): DesiredLRP {
  const { processGuid, domain, logGuid, instances, metricTags, routes = {}, modificationTag = {} } = lrp;
  return create('DesiredLRP', { processGuid, domain, logGuid, instances, metricTags, routes, modificationTag });
}

/** The part of an LRP that a cell needs. */
export function runInfoOf(lrp: DesiredLRP, createdAtNs: bigint): DesiredLRPRunInfo {
  // `create` takes the fields that the two messages share, and leaves the rest.
  const { $typeName, ...fields } = lrp;
  return create('DesiredLRPRunInfo', {
    ...fields,
    desiredLrpKey: keyOf(lrp),
    createdAt: createdAtNs,
    environmentVariables: given([...lrp.environmentVariables]),
    egressRules: given([...lrp.egressRules]),
  });
}

/** Puts the two parts of an LRP together again. Neither has its `update_strategy`. */
export function joinDesiredLrp(scheduling: DesiredLRPSchedulingInfo, runInfo: DesiredLRPRunInfo): DesiredLRP {
  const { $typeName, ...fields } = {
    ...runInfo,
    ...scheduling.desiredLrpKey,
    ...scheduling.desiredLrpResource,
    ...scheduling,
  };
  return create('DesiredLRP', { ...fields, environmentVariables: given([...runInfo.environmentVariables]) });
}

/** The LRP after an update, with its tag raised. In 2016 only instances, routes and annotation change, and no tag. */
export function applyUpdate(
  lrp: DesiredLRP,
  update: MessageInit<'DesiredLRPUpdate'>,
  options?: EraOptions,
): DesiredLRP {
  const wanted = create('DesiredLRPUpdate', update);
  const { instances = lrp.instances, routes = lrp.routes, annotation = lrp.annotation } = wanted;
  if (eraOf(options) === '2016') return { ...lrp, instances, routes, annotation };
  return {
    ...lrp,
    instances,
    routes,
    annotation,
    metricTags: isNil(wanted.metricTags) ? lrp.metricTags : wanted.metricTags,
    imageUsername: wanted.imageUsername ?? lrp.imageUsername,
    imagePassword: wanted.imagePassword ?? lrp.imagePassword,
    modificationTag: nextTag(lrp.modificationTag),
  };
}

export function applySchedulingUpdate(
  info: DesiredLRPSchedulingInfo,
  update: MessageInit<'DesiredLRPUpdate'>,
): DesiredLRPSchedulingInfo {
  const wanted = create('DesiredLRPUpdate', update);
  const { instances = info.instances, routes = info.routes, annotation = info.annotation } = wanted;
  return { ...info, instances, routes, annotation, modificationTag: nextTag(info.modificationTag) };
}
