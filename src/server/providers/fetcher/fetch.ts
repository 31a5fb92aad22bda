import { compareVersions, isVersion, versionTest } from '../../../plugin/host/versions.js';
import { entriesFor, type Entry, fitsPin, markUsed, programOf } from '../cache.js';
import { type Fetched, FetchError, type Order } from '../order.js';
import { mirrorOf } from './mirror.js';
import type { Origin } from './origin.js';
import { registryOf } from './registry.js';
import { install, isIntact } from './unpack.js';

const LISTED_VERSIONS = 8;
const MAX_VERSION_CHARACTERS = 100;

async function originOf({ source, origins }: Order): Promise<Origin> {
  return origins.mirror ? mirrorOf(source, origins.mirror, origins.tokens) : registryOf(source, origins);
}

async function newestIn(origin: Origin, { source, newest }: Order): Promise<{ version: string; warnings: string[] }> {
  const listed = await origin.versions();
  if (!listed) throw new FetchError(`${origin.name} has no provider ${source}`, 'source');
  const versions = listed.versions
    .filter((version) => isVersion(version) && version.length <= MAX_VERSION_CHARACTERS)
    .sort((one, other) => compareVersions(other, one));
  // Only a constraint that names a prerelease selects it.
  const version = versions.find(versionTest(newest?.constraint ?? '>= 0'));
  if (version !== undefined) return { version, warnings: listed.warnings };
  const some = versions.slice(0, LISTED_VERSIONS).join(', ') + (versions.length > LISTED_VERSIONS ? ' and older' : '');
  const lack = newest?.constraint ? `no version of ${source} fits "${newest.constraint}"` : `${source} has no release`;
  throw new FetchError([`${lack}; ${origin.name} has ${some || 'none'}`, ...listed.warnings].join('. '), 'version');
}

async function cached(order: Order, version: string, fits: (hashes: string[]) => boolean): Promise<Entry | undefined> {
  const entry = (await entriesFor(order.cacheFolder, order.source, version)).find(({ hashes }) => fits(hashes));
  if (!entry || !(await isIntact(entry))) return undefined;
  await markUsed(entry);
  return entry;
}

export async function fetchPackage(order: Order): Promise<Fetched> {
  const { source, platform } = order;
  // A pinned package that is in the cache needs no registry.
  const asked = order.newest && (await originOf(order));
  const { version, warnings } = asked ? await newestIn(asked, order) : { version: order.pin!.version, warnings: [] };
  const pin = order.pin?.version === version ? order.pin : undefined;
  const held = pin && (await cached(order, version, (hashes) => fitsPin(pin, hashes, platform)));
  if (held) return { pin, program: programOf(held), warnings };

  const origin = asked ?? (await originOf(order));
  const offer = await origin.offer(version, platform);
  if (!offer && pin) throw new Error(`${origin.name} has no package of the pinned version ${version} for ${platform}`);
  if (!offer) throw new FetchError(`${origin.name} has no package of ${source} ${version} for ${platform}`, 'version');
  const approve = (hashes: readonly string[]): void => {
    if (!pin || fitsPin(pin, hashes, platform)) return;
    const pinned =
      pin.platform === platform ? pin.checksum : `one that was listed when it was pinned on ${pin.platform}`;
    throw new Error(`the version ${version} is pinned, but ${origin.name} now has it as ${hashes[0]}, not ${pinned}`);
  };
  const isOffered = (hashes: string[]): boolean => !pin && hashes.some((hash) => offer.hashes.includes(hash));
  const entry = (await cached(order, version, isOffered)) ?? (await install(order, version, offer, approve));
  return {
    pin: pin ?? { source, version, platform, checksum: entry.hashes[0], others: [...offer.others] },
    program: programOf(entry),
    signedBy: offer.signedBy,
    warnings: [...warnings, ...offer.warnings],
  };
}
