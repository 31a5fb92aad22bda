// A layer with `tmp/x` but no `tmp/` leaves that folder's owner and mode as they were. Overlayfs shows those of the
// topmost layer that has the folder, and layers are shared between images. So a layer of empty folders goes on top.
import { chmodSync, chownSync, existsSync, lstatSync, mkdirSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Layer } from './layer-store.js';

const FOLDER_BYTES = 4096;

interface Stacked {
  tree: string;
  implied: Set<string>;
  emptied: Set<string>;
}

/** `layers` has the topmost first. */
export function mayHideFolders(layers: readonly Layer[]): boolean {
  return layers.slice(0, -1).some(({ implied }) => implied?.length);
}

/** Fills `tree` with each folder that would show wrongly. */
export function restoreFolders(layers: readonly (Layer & { tree: string })[], tree: string): Layer {
  const stacked = layers.map(({ tree, implied, emptied }) => ({
    tree,
    implied: new Set(implied),
    emptied: new Set(emptied),
  }));
  const holders = new Map<string, Stacked[]>([['.', stacked]]);

  /** The layers that make up this folder. Its parent is a real folder in each, so no link is followed. */
  function holdersOf(path: string): Stacked[] {
    if (holders.has(path)) return holders.get(path)!;
    const found: Stacked[] = [];
    for (const layer of holdersOf(dirname(path))) {
      const stats = lstatSync(join(layer.tree, path), { throwIfNoEntry: false });
      if (stats?.isDirectory()) found.push(layer);
      if (stats && (!stats.isDirectory() || layer.emptied.has(path))) break;
    }
    holders.set(path, found);
    return found;
  }

  function meant(path: string): Stats {
    const all = holdersOf(path);
    return lstatSync(join((all.find(({ implied }) => !implied.has(path)) ?? all[0]!).tree, path));
  }

  let bytes = 0;
  function make(path: string): void {
    const [folder, { uid, gid, mode }] = [join(tree, path), meant(path)];
    if (existsSync(folder)) return;
    make(dirname(path));
    mkdirSync(folder);
    chownSync(folder, uid, gid);
    chmodSync(folder, mode & 0o7777);
    bytes += FOLDER_BYTES;
  }

  for (const path of new Set(stacked.slice(0, -1).flatMap(({ implied }) => [...implied]))) {
    const [top] = holdersOf(path);
    if (!top?.implied.has(path)) continue;
    const [shown, wanted] = [lstatSync(join(top.tree, path)), meant(path)];
    if (shown.mode !== wanted.mode || shown.uid !== wanted.uid || shown.gid !== wanted.gid) make(path);
  }
  return { bytes, hidesLower: false };
}
