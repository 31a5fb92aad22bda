// From a download to an entry of the cache.
import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { chmod, lstat, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { partsOf } from '../../../manifest/provider-source.js';
import { TreeWriter } from '../../../platform/archive/tree-writer.js';
import { unpackZip } from '../../../platform/archive/zip.js';
import { diskSpaceOf } from '../../../platform/disk-space.js';
import { causeOf } from '../../../platform/errors.js';
import { replaceFileDurably, syncPath } from '../../../platform/files.js';
import { contentHash, sha256OfFile, zipHash } from '../../../plugin/package-hash.js';
import { type Description, descriptionOf, type Entry, filesOf, folderFor, isUntouched, stampOf } from '../cache.js';
import type { Order } from '../order.js';
import { get, shown } from './http.js';
import type { Offer } from './origin.js';

const GIB = 2 ** 30;
const MAX_ZIP_BYTES = GIB;
const MAX_UNPACKED_BYTES = 4 * GIB;
const MAX_ENTRIES = 10_000;
/** The store may be on the same disk. */
const SPARED_BYTES = GIB / 4;

/** Syncing a gigabyte at once would hold up every other write to the disk, the store's too. */
const SYNC_EVERY_BYTES = 16 * 2 ** 20;

const FULL = "the server's disk has no room for it";

const roomIn = (folder: string): number => diskSpaceOf(folder).freeBytes - SPARED_BYTES;

/** Resolves to the zip's `zh:`. */
async function download({ url, bytes: promised }: Offer, file: string, room: number): Promise<string> {
  const sha256 = await get(url, {}, async (chunks) => {
    const hash = createHash('sha256');
    let bytes = 0;
    async function* measured(): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        if ((bytes += chunk.length) > room) throw new Error(FULL);
        if (bytes > MAX_ZIP_BYTES) throw new Error('its zip is larger than 1 GiB');
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(measured, createWriteStream(file));
    if (bytes !== (promised ?? bytes)) throw new Error(`its zip has ${bytes} bytes, and the registry says ${promised}`);
    return hash.digest('hex');
  });
  if (!sha256) throw new Error(`${shown(url)} answers with 404`);
  return zipHash(sha256);
}

/** Keeps the names as the zip has them, since its `h1:` is made of those. */
class PackageWriter extends TreeWriter {
  readonly names: string[] = [];
  #syncedBytes = 0;

  override folder(name: string, mode: number): void {
    this.#note(name);
    super.folder(name, mode);
  }

  override beginFile(name: string, mode: number, modified?: Date): void {
    this.#note(name);
    super.beginFile(name, mode & 0o755, modified);
  }

  override write(data: Buffer): void {
    super.write(data);
    if (this.bytes - this.#syncedBytes < SYNC_EVERY_BYTES) return;
    syncPath(this.pathOf(this.names.at(-1)!));
    this.#syncedBytes = this.bytes;
  }

  /** What a link points to is not part of what was verified. */
  override symbolicLink(name: string): never {
    throw new Error(`the entry ${name} is a symbolic link`);
  }

  #note(name: string): void {
    if (name.includes('\n')) throw new Error(`the name ${JSON.stringify(name)} has a line break`);
    if (this.names.push(name) > MAX_ENTRIES) throw new Error(`it has more than ${MAX_ENTRIES} entries`);
  }
}

/** By name, within the folder. */
async function sumsIn(folder: string): Promise<Map<string, string>> {
  const sums = new Map<string, string>();
  for (const name of await readdir(folder, { recursive: true })) {
    if (!(await lstat(join(folder, name))).isDirectory()) sums.set(name, await sha256OfFile(join(folder, name)));
  }
  return sums;
}

async function unpack(zip: string, files: string): Promise<{ packed: string; sums: Map<string, string> }> {
  await mkdir(files, { recursive: true, mode: 0o700 });
  const room = roomIn(files);
  const tree = new PackageWriter(files, { maxBytes: Math.min(room, MAX_UNPACKED_BYTES) });
  await unpackZip(zip, tree, { rawNames: true })
    .finally(() => tree.endFile())
    .catch((cause: unknown) => {
      throw new Error(tree.bytes > room ? FULL : `its zip cannot be unpacked: ${causeOf(cause)}`, { cause });
    });
  const sums = await sumsIn(files);
  const sumOf = (name: string): string =>
    sums.get(tree.pathOf(name).slice(files.length + 1)) ?? createHash('sha256').digest('hex');
  return { packed: contentHash(tree.names.map((name) => [name, sumOf(name)])), sums };
}

function programAmong(names: Iterable<string>, source: string): string {
  const wanted = `terraform-provider-${partsOf(source).type}`;
  const isProgram = (name: string): boolean =>
    name.startsWith(wanted) && /^([_.][^/]*)?$/.test(name.slice(wanted.length));
  const program = [...names].sort().find(isProgram);
  if (program === undefined) throw new Error(`its zip has no file ${wanted} at its top`);
  return program;
}

/** Nothing reaches the cache unless it is what was offered, and `approve` does not throw for its checksums. */
export async function install(
  { source, cacheFolder, draft }: Order,
  version: string,
  offer: Offer,
  approve: (hashes: readonly string[]) => void,
): Promise<Entry> {
  const [zip, staged] = [join(draft, 'package.zip'), join(draft, 'entry')];
  const checkOffered = (...hashes: string[]): void => {
    if (offer.hashes.length === 0 || hashes.some((hash) => offer.hashes.includes(hash))) return;
    throw new Error(`${shown(offer.url)} has the checksum ${hashes.join(' or ')}, not ${offer.hashes.join(' or ')}`);
  };
  const zh = await download(offer, zip, roomIn(draft));
  // Only an h1: needs the content, so any other zip is checked before it is opened.
  if (!offer.hashes.some((hash) => hash.startsWith('h1:'))) checkOffered(zh);
  const { packed, sums } = await unpack(zip, filesOf(staged));
  checkOffered(packed, zh);
  approve([packed, zh]);

  const program = programAmong(sums.keys(), source);
  // A zip that was made on Windows has no modes.
  await chmod(join(filesOf(staged), program), 0o755);
  for (const name of sums.keys()) syncPath(join(filesOf(staged), name));
  const facts = { source, version, program, unpacked: contentHash(sums), stamp: await stampOf(staged) };
  const description: Description = { format: 1, ...facts, hashes: [packed, zh] };
  replaceFileDurably(descriptionOf(staged), JSON.stringify(description));
  const folder = folderFor(cacheFolder, description);
  await rm(folder, { recursive: true, force: true });
  await rename(staged, folder);
  return { ...description, folder };
}

/** Files that were copied or restored have another stamp, and are read to see whether they are the same. */
export async function isIntact(entry: Entry): Promise<boolean> {
  if (await isUntouched(entry)) return true;
  const { folder, ...description } = entry;
  try {
    await chmod(join(filesOf(folder), entry.program), 0o755);
    const stamp = await stampOf(folder);
    if (contentHash(await sumsIn(filesOf(folder))) !== entry.unpacked) return false;
    replaceFileDurably(descriptionOf(folder), JSON.stringify({ ...description, stamp }));
    return true;
  } catch {
    return false;
  }
}
