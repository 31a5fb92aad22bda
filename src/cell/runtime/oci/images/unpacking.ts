// From a tar archive to a folder that overlayfs takes as a layer.
import { createHash } from 'node:crypto';
import { relative } from 'node:path';
import { type UnpackedLayer, unpackLayer } from '../../../../platform/archive/layer.js';
import { findSystemProgram, runScript } from '../../../programs.js';
import { grantableOf } from '../confinement.js';
import { ID_RANGE } from '../options.js';
import type { Tools } from '../tools.js';
import type { Layer } from './layer-store.js';
import type { Caller } from './shared-work.js';
import { applyDeletions } from './whiteouts.js';

export interface Unpacking extends Caller {
  tree: string;
  scratch: string;
  firstId: number;
  maxBytes: number;
  tools: Tools;
}

export async function unpack(archive: AsyncIterable<Buffer>, unpacking: Unpacking): Promise<Layer> {
  const { tree, scratch, firstId, maxBytes, signal, tools } = unpacking;
  const unpacked = await unpackLayer(archive, tree, { first: firstId, count: ID_RANGE.count }, { maxBytes, signal });
  await applyDeletions(unpacked, scratch, tools);
  const within = (paths: string[]): string[] => paths.map((path) => relative(tree, path));
  return {
    bytes: unpacked.bytes,
    hidesLower: unpacked.emptied.includes(tree),
    implied: within(unpacked.implied),
    emptied: within(unpacked.emptied),
    hasCapabilities: await setCapabilities(unpacked, unpacking),
  };
}

/** Passes an archive on, and fails at its end unless it had this digest. */
export async function* matching(archive: AsyncIterable<Buffer>, diffId: string): AsyncGenerator<Buffer> {
  const [algorithm = ''] = diffId.split(':');
  const hash = createHash(algorithm);
  for await (const chunk of archive) {
    hash.update(chunk);
    yield chunk;
  }
  const actual = `${algorithm}:${hash.digest('hex')}`;
  if (actual !== diffId) throw new Error(`a layer unpacks to ${actual}, but the image's diff_ids have ${diffId}`);
}

/** Only those that a container can hold: the kernel refuses to run a program that is to have others. */
async function setCapabilities({ capabilities }: UnpackedLayer, { firstId, say }: Unpacking): Promise<boolean> {
  const wanted = [...capabilities].flatMap(([path, { permitted, effective }]) => {
    const names = grantableOf(permitted, firstId === 0);
    return names.length > 0 ? [[`${names.join()}=${effective ? 'ep' : 'p'}`, path]] : [];
  });
  if (wanted.length === 0) return false;
  const setcap = findSystemProgram('setcap');
  if (!setcap) say('File capabilities are left out, because the cell lacks setcap. Install libcap2-bin.');
  else await runScript('exec xargs -0 -n 2 "$1"', [setcap], { input: wanted.flat().join('\0') });
  return setcap !== undefined;
}
