// A layer of an OCI image: a tar archive whose owners and modes count, and whose `.wh.` entries delete from lower layers.
import { chmodSync, createReadStream, lchownSync, lstatSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Header, Pax, type ReadEntry } from 'tar';
import { capabilitiesIn, type FileCapabilities } from './file-capabilities.js';
import { unpackTarStream } from './tar.js';
import { type EntryHeaders, visitHeaders } from './tar-headers.js';
import { TreeWriter } from './tree-writer.js';
import { readStart, type UnpackOptions } from './unpack.js';
import { inflateZstd, isZstd } from './zstd.js';

const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';
const NOBODY = 65_534;

export interface UnpackedLayer {
  bytes: number;
  /** Paths at which nothing is, and at which nothing of a lower layer may show. */
  deleted: string[];
  /** Folders in which nothing of a lower layer may show. */
  emptied: string[];
  /** Folders that had no entry of their own, so that the layer says nothing of their owner and mode. */
  implied: string[];
  /** By the path of a regular file. They are not yet set. */
  capabilities: Map<string, FileCapabilities>;
}

/** The tar archive in a file that may be compressed. */
export async function readLayerFile(file: string): Promise<AsyncIterable<Buffer>> {
  const start = await readStart(file);
  const content = createReadStream(file);
  if (start.startsWith('\x1f\x8b')) return pipeline(content, createGunzip({ chunkSize: 64 * 1024 }), () => {});
  return isZstd(start) ? inflateZstd(content) : content;
}

/**
 * The kernel's whiteouts are hard links to each other. buildah writes them as empty files, but leaves the link's
 * target in the header, which the parser refuses.
 */
function mendedWhiteout({ name: path, header, records }: EntryHeaders): Buffer | undefined {
  const hasTarget = Boolean(header.linkpath) || records.has('linkpath');
  const isEmptyFile = header.cksumValid && header.type === 'File' && !header.size && !records.has('size');
  if (!hasTarget || !isEmptyFile || !basename(path).startsWith(WHITEOUT)) return undefined;
  const mended = new Header({ path, type: 'File', mode: 0o600, size: 0 });
  return Buffer.concat([...(mended.encode() ? [new Pax({ path }).encode()] : []), mended.block!]);
}

/** `ids.first` is added to each owner. The folder must be empty, and closed to everyone else. */
export async function unpackLayer(
  archive: AsyncIterable<Buffer>,
  folder: string,
  ids: { first: number; count: number },
  options: UnpackOptions,
): Promise<UnpackedLayer> {
  const shifted = (id = 0): number => ids.first + (id >= 0 && id < ids.count ? id : NOBODY);
  const settle = (path: string, { uid, gid, mode }: Pick<ReadEntry, 'uid' | 'gid' | 'mode'>): void => {
    lchownSync(path, shifted(uid), shifted(gid));
    // After the owner, whose change drops set-user-id.
    if (mode !== undefined) chmodSync(path, mode & 0o7777);
  };
  const implied = new Set<string>();
  const madeParent = (path: string): void => {
    settle(path, { mode: 0o755 });
    implied.add(path);
  };
  const tree = new TreeWriter(folder, { ...options, madeParent, linksAreFree: true });
  const markers = new Set<string>();
  const found = new Map<string, FileCapabilities>();
  const chunks = visitHeaders(archive, (entry) => {
    const capabilities = capabilitiesIn(entry);
    if (capabilities) found.set(entry.name, capabilities);
    else found.delete(entry.name);
    return mendedWhiteout(entry);
  });
  settle(folder, { mode: 0o755 });
  try {
    await unpackTarStream(chunks, tree, (entry, path) => {
      implied.delete(path);
      if (basename(path).startsWith(WHITEOUT)) markers.add(path);
      const { uid, gid, mode, type } = entry;
      // A hard link to a file has that file's owner and mode already.
      if (type === 'Link' && tree.isFile(entry.path)) return;
      settle(path, { uid, gid, mode: type === 'Link' || type === 'SymbolicLink' ? undefined : mode });
    });
  } finally {
    tree.endFile();
  }
  const capable = [...found].filter(([name]) => tree.isFile(name) && !markers.has(tree.pathOf(name)));
  const capabilities = new Map(capable.map(([name, own]) => [tree.pathOf(name), own]));
  return { bytes: tree.bytes, ...readMarkers(markers), implied: [...implied], capabilities };
}

/** The writer made each marker's folder, and never replaces a folder, so none of these paths leads through a link. */
function readMarkers(markers: ReadonlySet<string>): Pick<UnpackedLayer, 'deleted' | 'emptied'> {
  const [deleted, emptied]: [string[], string[]] = [[], []];
  for (const marker of markers) {
    if (lstatSync(marker).isDirectory()) continue;
    unlinkSync(marker);
    const name = basename(marker).slice(WHITEOUT.length);
    if (['', '.', '..'].includes(name)) throw new Error(`the entry ${basename(marker)} names nothing to delete`);
    if (basename(marker) === OPAQUE) emptied.push(dirname(marker));
    if (name.startsWith(WHITEOUT)) continue;
    const path = join(dirname(marker), name);
    const own = lstatSync(path, { throwIfNoEntry: false });
    if (!own) deleted.push(path);
    else if (own.isDirectory()) emptied.push(path);
  }
  return { deleted, emptied };
}
