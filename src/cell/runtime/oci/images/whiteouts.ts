// Turns what a layer deletes into what overlayfs understands. Node can make neither a device nor an extended attribute.
import { linkSync } from 'node:fs';
import { join } from 'node:path';
import type { UnpackedLayer } from '../../../../platform/archive/layer.js';
import { runScript } from '../../../programs.js';
import type { Tools } from '../tools.js';

const LINKS_PER_DEVICE = 10_000;

// Overlayfs marks a folder as opaque when it takes the place of a deleted one, and `cp` can copy that mark.
const MARK_OPAQUE = `set -e; cd "$1"; mkdir lower lower/folder upper work merged
  "$2" -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,volatile overlay merged
  rmdir merged/folder; mkdir merged/folder
  xargs -0 -n 1 cp -rT --preserve=xattr upper/folder`;

export async function applyDeletions(
  { deleted, emptied }: UnpackedLayer,
  scratch: string,
  tools: Tools,
): Promise<void> {
  for (const [at, path] of deleted.entries()) {
    const device = join(scratch, `whiteout-${Math.floor(at / LINKS_PER_DEVICE)}`);
    if (at % LINKS_PER_DEVICE === 0) await runScript('exec mknod "$1" c 0 0', [device]);
    linkSync(device, path);
  }
  if (emptied.length === 0) return;
  const command = [tools.unshare, '--mount', '/bin/sh', '-c', MARK_OPAQUE, 'sh', scratch, tools.mount];
  await runScript('exec "$@"', command, { input: emptied.join('\0') });
}
