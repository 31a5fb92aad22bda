import { isNil } from '../go/nil.js';
import { fromUtf8, toUtf8 } from '../go/text.js';
import { isAbsoluteUrl } from '../go/url.js';
import { MAX_MOUNTED_FILE_BYTES, MAX_ROUTE_BYTES } from '../limits.js';
import type {
  DesiredLRP,
  DesiredLRPResource,
  DesiredLRPRunInfo,
  DesiredLRPUpdate,
  File,
  MetricTagValue,
} from '../schemas.js';
import { checkAction, checkMainAction } from './actions.js';
import { checkEgressRule } from './egress.js';
import type { Faults, Rules } from './faults.js';
import {
  checkAnnotation,
  checkChecks,
  checkDownloads,
  checkGuid,
  checkImageCredentials,
  checkMetricTag,
  checkSidecar,
  checkSizes,
  checkVariable,
  checkVolumeMount,
} from './workload.js';

const NO_KEY = { domain: '', processGuid: '' };

function checkKey(key: typeof NO_KEY, faults: Faults): void {
  faults.invalidIf(!key.domain, 'domain');
  checkGuid(key.processGuid, 'process_guid', faults);
}

/** Go reads a JSON null into a nil pointer, and crashes on it. */
function isNull(value: Uint8Array): boolean {
  return value[0] !== 0x7b && value[0] !== 0x5b && fromUtf8(value).trim() === 'null';
}

function checkRoutes(routes: { routes: Record<string, Uint8Array> } | undefined, faults: Faults): void {
  const values = Object.values(routes?.routes ?? {});
  const bytes = values.reduce((sum, value) => sum + value.length, 0);
  faults.invalidIf(bytes > MAX_ROUTE_BYTES[faults.era] || values.some(isNull), 'routes');
}

function checkMountedFiles(files: File[], faults: Faults): void {
  const bytes = files.reduce((sum, file) => sum + toUtf8(file.content).length, 0);
  faults.invalidIf(bytes > MAX_MOUNTED_FILE_BYTES, 'volumeMountedFiles');
}

function checkMetricTags(
  work: { metricTags: Record<string, MetricTagValue>; metricsGuid?: string },
  faults: Faults,
): void {
  const tags = Object.values(work.metricTags);
  for (const tag of tags) checkMetricTag(tag, faults);
  if (tags.length === 0 || !work.metricsGuid) return;
  faults.invalidIf(work.metricTags.source_id?.static !== work.metricsGuid, 'source_id should match metrics_guid');
}

function checkRootFs(rootFs: string, faults: Faults): void {
  // An empty one is reported twice.
  faults.invalidIf(!rootFs, 'rootfs');
  faults.invalidIf(!isAbsoluteUrl(rootFs), 'rootfs');
}

function checkActions(work: DesiredLRP | DesiredLRPRunInfo, faults: Faults): void {
  faults.under('setup', work.setup, checkAction);
  checkMainAction(work.action, faults);
  faults.under('monitor', work.monitor, checkAction);
}

/** Today's rules for what an LRP and its run info have in common. */
function checkRunnable(work: DesiredLRP | DesiredLRPRunInfo, faults: Faults): void {
  checkMountedFiles(work.volumeMountedFiles, faults);
  checkActions(work, faults);
  for (const variable of work.environmentVariables) checkVariable(variable, faults);
  for (const rule of work.egressRules) faults.under('egress_rules', rule, checkEgressRule);
  checkDownloads(work, faults);
  faults.under('sidecars', work.sidecars, (sidecars) => sidecars.forEach((sidecar) => checkSidecar(sidecar, faults)));
  for (const mount of work.volumeMounts) checkVolumeMount(mount, faults);
  checkImageCredentials(work, faults);
  faults.under('check_definition', work.checkDefinition, checkChecks);
  faults.invalidIf((work.logRateLimit?.bytesPerSecond ?? 0n) < -1n, 'log_rate_limit');
}

function checkLrpOf2016(lrp: DesiredLRP, faults: Faults): void {
  checkKey(lrp, faults);
  checkRootFs(lrp.rootFs, faults);
  checkActions(lrp, faults);
  faults.invalidIf(lrp.instances < 0, 'instances');
  faults.invalidIf(lrp.cpuWeight > 100, 'cpu_weight');
  checkAnnotation(lrp.annotation, faults);
  checkRoutes(lrp.routes, faults);
  for (const rule of lrp.egressRules) faults.under('egress_rules', rule, checkEgressRule);
  checkDownloads(lrp, faults);
}

function checkLrp(lrp: DesiredLRP, faults: Faults): void {
  if (faults.era === '2016') return checkLrpOf2016(lrp, faults);
  checkMountedFiles(lrp.volumeMountedFiles, faults);
  faults.invalidIf(!lrp.domain, 'domain');
  checkRootFs(lrp.rootFs, faults);
  faults.invalidIf(lrp.instances < 0, 'instances');
  checkSizes(lrp, faults);
  faults.invalidIf((lrp.logRateLimit?.bytesPerSecond ?? 0n) < -1n, 'log_rate_limit_bytes_per_second');
  checkAnnotation(lrp.annotation, faults);
  faults.invalidIf(lrp.maxPids < 0, 'max_pids');
  checkRoutes(lrp.routes, faults);
  faults.invalidIf(isNil(lrp.metricTags), 'metric_tags');
  faults.under('metric_tags', lrp, checkMetricTags);
  checkKey(lrp, faults);
  checkRunnable(lrp, faults);
}

function checkRunInfo(info: DesiredLRPRunInfo, faults: Faults): void {
  checkKey(info.desiredLrpKey ?? NO_KEY, faults);
  if (faults.era === 'current') return checkRunnable(info, faults);
  for (const action of [info.setup, info.action, info.monitor]) if (action) checkAction(action, faults);
  for (const variable of info.environmentVariables) checkVariable(variable, faults);
  for (const rule of info.egressRules) checkEgressRule(rule, faults);
  faults.invalidIf(info.cpuWeight > 100, 'cpu_weight');
  checkDownloads(info, faults);
}

function checkResource(resource: DesiredLRPResource, faults: Faults): void {
  faults.invalidIf(!isAbsoluteUrl(resource.rootFs), 'rootfs');
  checkSizes(resource, faults);
  if (faults.era === 'current') faults.invalidIf(resource.maxPids < 0, 'max_pids');
}

function checkUpdate(update: DesiredLRPUpdate, faults: Faults): void {
  faults.invalidIf((update.instances ?? 0) < 0, 'instances');
  checkAnnotation(update.annotation ?? '', faults);
  checkRoutes(update.routes, faults);
  if (faults.era === '2016') return;
  faults.under('metric_tags', update, checkMetricTags);
  const [hasUsername, hasPassword] = [update.imageUsername !== undefined, update.imagePassword !== undefined];
  faults.invalidIf(hasUsername && !hasPassword, 'image_password');
  faults.invalidIf(!hasUsername && hasPassword, 'image_username');
}

export function checkProcessGuid({ processGuid }: { processGuid: string }, faults: Faults): void {
  faults.invalidIf(!processGuid, 'process_guid');
}

export const desiredLrpRules = {
  DesireLRPRequest: (request, faults) => faults.required('desired_lrp', request.desiredLrp, checkLrp),
  DesiredLRP: checkLrp,
  DesiredLRPByProcessGuidRequest: checkProcessGuid,
  DesiredLRPKey: checkKey,
  DesiredLRPResource: checkResource,
  DesiredLRPRunInfo: checkRunInfo,
  DesiredLRPSchedulingInfo(info, faults) {
    checkKey(info.desiredLrpKey ?? NO_KEY, faults);
    faults.required('rootfs', info.desiredLrpResource, checkResource);
    checkRoutes(info.routes, faults);
    faults.invalidIf(info.instances < 0, 'instances');
    checkAnnotation(info.annotation, faults);
  },
  DesiredLRPUpdate: checkUpdate,
  ProtoRoutes: checkRoutes,
  RemoveDesiredLRPRequest: checkProcessGuid,
  Routes: checkRoutes,
  UpdateDesiredLRPRequest(request, faults) {
    checkProcessGuid(request, faults);
    if (request.update) checkUpdate(request.update, faults);
    // Diego's rules let a missing update pass, and its route then crashes. That route is checked by today's rules.
    else faults.invalidIf(request.processGuid !== '' && faults.era === 'current', 'update');
  },
} satisfies Rules;
