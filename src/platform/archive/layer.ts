// A layer of an OCI image: a tar archive whose owners and modes count, and whose `.wh.` entries delete from lower layers.
import { chmodSync, createReadStream, lchownSync, lstatSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import type { ReadEntry } from 'tar';
import { unpackTarStream } from './tar.js';
import { TreeWriter } from './tree-writer.js';
import { readStart, type UnpackOptions } from './unpack.js';

const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';
const NOBODY = 65_534;

export interface UnpackedLayer {
  bytes: number;
  /** Paths at which nothing is, and at which nothing of a lower layer may show. */
  deleted: string[];
  /** Folders in which nothing of a lower layer may show. */
  emptied: string[];
}

/** The tar archive in a file that may be compressed. */
export async function readLayerFile(file: string): Promise<AsyncIterable<Buffer>> {
  const start = await readStart(file);
  let inflate: Transform | undefined;
  if (start.startsWith('\x1f\x8b')) inflate = zlib.createGunzip({ chunkSize: 64 * 1024 });
  if (start.startsWith('\x28\xb5\x2f\xfd')) {
    inflate = (zlib as { createZstdDecompress?: () => Transform }).createZstdDecompress?.();
    if (!inflate) throw new Error('a layer is compressed with zstd, for which the cell needs Node 22.15 or later');
  }
  return inflate ? pipeline(createReadStream(file), inflate, () => {}) : createReadStream(file);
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
  const madeParent = (path: string): void => settle(path, { mode: 0o755 });
  const tree = new TreeWriter(folder, { ...options, madeParent, linksAreFree: true });
  const markers = new Set<string>();
  madeParent(folder);
  try {
    await unpackTarStream(archive, tree, (entry, path) => {
      if (basename(path).startsWith(WHITEOUT)) markers.add(path);
      const { uid, gid, mode, type } = entry;
      if (type !== 'Link') settle(path, { uid, gid, mode: type === 'SymbolicLink' ? undefined : mode });
    });
  } finally {
    tree.endFile();
  }
  return { bytes: tree.bytes, ...readMarkers(markers) };
}

/** The writer made each marker's folder, and never replaces a folder, so none of these paths leads through a link. */
function readMarkers(markers: ReadonlySet<string>): Omit<UnpackedLayer, 'bytes'> {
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
