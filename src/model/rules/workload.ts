// Rules for the parts that LRPs and tasks share.
import { isLongerThan } from '../go/text.js';
import { MAX_ANNOTATION_BYTES } from '../limits.js';
import {
  type CachedDependency,
  type Check,
  type CheckDefinition,
  type EnvironmentVariable,
  type ImageLayer,
  ImageLayer_DigestAlgorithm,
  ImageLayer_MediaType,
  ImageLayer_Type,
  type MetricTagValue,
  MetricTagValue_DynamicValue,
  type Sidecar,
  type VolumeMount,
} from '../schemas.js';
import { checkChecksum, checkMainAction } from './actions.js';
import { checkEgressRule } from './egress.js';
import type { Faults, Rules } from './faults.js';

const GUID = /^[a-zA-Z0-9_-]+$/;

/** The zero of these enums stands for "not set". */
function isNamed(names: Record<number, string>, value: number): boolean {
  return value !== 0 && value in names;
}

export function checkGuid(guid: string, field: string, faults: Faults): void {
  faults.invalidIf(!GUID.test(guid), field);
}

export function checkAnnotation(annotation: string, faults: Faults): void {
  faults.invalidIf(isLongerThan(annotation, MAX_ANNOTATION_BYTES), 'annotation');
}

export function checkSizes({ memoryMb, diskMb }: { memoryMb: number; diskMb: number }, faults: Faults): void {
  faults.invalidIf(memoryMb < 0, 'memory_mb');
  faults.invalidIf(diskMb < 0, 'disk_mb');
}

export function checkImageCredentials(work: { imageUsername: string; imagePassword: string }, faults: Faults): void {
  faults.invalidIf(!work.imageUsername && work.imagePassword !== '', 'image_username');
  faults.invalidIf(work.imageUsername !== '' && !work.imagePassword, 'image_password');
}

export function checkVariable({ name }: EnvironmentVariable, faults: Faults): void {
  if (!name) faults.add('invalid field: name cannot be blank');
}

function checkDependency(dependency: CachedDependency, faults: Faults): void {
  faults.invalidIf(!dependency.from, 'from');
  faults.invalidIf(!dependency.to, 'to');
  checkChecksum(dependency, faults);
}

function checkLayer(layer: ImageLayer, faults: Faults): void {
  const { digestAlgorithm, digestValue } = layer;
  const exclusive = layer.layerType === ImageLayer_Type.EXCLUSIVE;
  faults.invalidIf(!layer.url, 'url');
  faults.invalidIf(!layer.destinationPath, 'destination_path');
  faults.invalidIf(!isNamed(ImageLayer_Type, layer.layerType), 'layer_type');
  faults.invalidIf(!isNamed(ImageLayer_MediaType, layer.mediaType), 'media_type');
  faults.invalidIf((digestValue !== '' || exclusive) && !digestAlgorithm, 'digest_algorithm');
  faults.invalidIf((Boolean(digestAlgorithm) || exclusive) && !digestValue, 'digest_value');
  faults.invalidIf(digestValue !== '' && !isNamed(ImageLayer_DigestAlgorithm, digestAlgorithm), 'digest_algorithm');
}

export interface Downloads {
  cachedDependencies: CachedDependency[];
  imageLayers: ImageLayer[];
  legacyDownloadUser: string;
}

export function checkDownloads(work: Downloads, faults: Faults): void {
  const { cachedDependencies, imageLayers, legacyDownloadUser: user } = work;
  if (faults.era === '2016') faults.invalidIf(cachedDependencies.length > 0 && !user, 'legacy_download_user');
  for (const dependency of cachedDependencies) faults.under('cached_dependency', dependency, checkDependency);
  if (faults.era === '2016') return;
  for (const layer of imageLayers) faults.under('image_layer', layer, checkLayer);
  const needsUser = imageLayers.some((layer) => layer.layerType === ImageLayer_Type.EXCLUSIVE);
  faults.invalidIf(needsUser && !user, 'legacy_download_user');
}

function checkCheck({ httpCheck, tcpCheck }: Check, faults: Faults): void {
  if (httpCheck && tcpCheck) return faults.invalid('check');
  const port = (httpCheck ?? tcpCheck)?.port ?? 0;
  faults.invalidIf(port < 1 || port > 65535, 'port');
}

export function checkChecks({ checks, readinessChecks }: CheckDefinition, faults: Faults): void {
  for (const check of [...checks, ...readinessChecks]) checkCheck(check, faults);
}

export function checkMetricTag(tag: MetricTagValue, faults: Faults): void {
  if ((tag.static !== '') !== isNamed(MetricTagValue_DynamicValue, tag.dynamic)) return;
  faults.invalid('static');
  faults.invalid('dynamic');
}

export function checkSidecar(sidecar: Sidecar, faults: Faults): void {
  checkMainAction(sidecar.action, faults);
  checkSizes(sidecar, faults);
}

export function checkVolumeMount({ driver, mode, shared, dedicated }: VolumeMount, faults: Faults): void {
  if (!driver) faults.add('invalid volume_mount driver');
  if (mode !== 'r' && mode !== 'rw') faults.add('invalid volume_mount mode');
  if (shared && !shared.volumeId) faults.add('invalid volume_mount volume id');
  if (dedicated && !dedicated.mounterId) faults.add('invalid volume_mount mounter id');
}

export const workloadRules = {
  CachedDependency: checkDependency,
  Check: checkCheck,
  CheckDefinition: checkChecks,
  EnvironmentVariable: checkVariable,
  ImageLayer: checkLayer,
  MetricTagValue: checkMetricTag,
  SecurityGroupRule: checkEgressRule,
  Sidecar: checkSidecar,
  VolumeMount: checkVolumeMount,
} satisfies Rules;
