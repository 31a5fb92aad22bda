// What users should know about the images of a revision.
import { type ImageStatus, shortDigest } from '../../../api/images.js';
import type { Service } from '../../../manifest/manifest.js';
import type { Revision } from '../records.js';
import type { Pin } from './pins.js';

/** The names along a path, which may be relative to the ones before it. */
function namesAlong(...paths: string[]): string[] {
  const start = paths.findLastIndex((path) => path.startsWith('/'));
  return paths
    .slice(Math.max(0, start))
    .flatMap((path) => path.split('/'))
    .filter((name) => name !== '' && name !== '.');
}

function faultOf({ image, found, fault, isRequired }: Pin): string[] {
  if (fault === undefined) return [];
  if (found) return [`${image} stays at ${shortDigest(found.digest)}, because it could not be looked up: ${fault}`];
  return [`${image} could not be looked up${isRequired ? '' : ', so each start will try again'}: ${fault}`];
}

function mismatchesOf({ image, found }: Pin, { spec }: Service): string[] {
  if (!found) return [];
  // Whoever mounts a tmpfs there has decided that the data may go.
  const mounted = [...(spec.volumes ?? []).map(([, path]) => path), ...(spec.tmpfs ?? []).map(({ path }) => path)];
  const kept = mounted.map((path) => namesAlong(found.folder, spec.workdir ?? '', path));
  const lost = found.volumes.filter(
    (path) => !kept.some((volume) => volume.every((name, at) => namesAlong(path)[at] === name)),
  );
  return [
    ...lost.map(
      (path) =>
        `${image} keeps data in ${path}, which is lost at each restart. To keep it, add that folder to "volumes".`,
    ),
    ...(spec.health?.image && !found.hasHealthCheck ? [`${image} has no HEALTHCHECK for "health.image" to run`] : []),
  ];
}

export function describeImages(pins: readonly Pin[], { services }: Revision): ImageStatus[] | undefined {
  if (pins.length === 0) return undefined;
  return pins.map((pin) => {
    const service = services.find(({ name }) => name === pin.name);
    const warnings = [...faultOf(pin), ...(service ? mismatchesOf(pin, service) : [])];
    const digest = pin.lookUp === 'awaited' ? undefined : pin.found?.digest;
    const volumes = pin.found?.volumes.length ? pin.found.volumes : undefined;
    return { name: pin.name, image: pin.image, digest, volumes, warnings };
  });
}
