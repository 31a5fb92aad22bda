import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { text } from 'node:stream/consumers';
import { Rooted } from '../rooted.js';
import { STAGE } from '../runc-config.js';
import type { Tools } from '../tools.js';
import type { RootFs } from './root-file-systems.js';

// The mount ends with this shell, and the shell with its input, so no crash of the cell leaves either behind.
const HOLD_MOUNT = `"$1" -n -t overlay -o "ro,lowerdir=$2" overlay ${STAGE} && echo mounted && read -r _`;

/** Shows an image's files as a container would see them, with what later layers delete left out. */
export async function withMergedView(
  { layers, layersFolder }: RootFs,
  { tools, scratch }: { tools: Tools; scratch: string },
  use: (view: Rooted) => Promise<void>,
): Promise<void> {
  // Overlayfs wants at least two folders.
  const empty = join(scratch, 'empty');
  mkdirSync(empty, { recursive: true });
  const lower = [...layers, empty].map((layer) => relative(layersFolder, layer)).join(':');
  const args = ['--mount', '/bin/sh', '-c', HOLD_MOUNT, 'sh', tools.mount, lower];
  const holder = spawn(tools.unshare, args, { cwd: layersFolder, env: {} });
  const [closed, said] = [once(holder, 'close'), text(holder.stderr)];
  holder.stdin.on('error', () => {});
  try {
    const isMounted = await Promise.race([once(holder.stdout, 'data').then(() => true), closed.then(() => false)]);
    if (!isMounted) throw new Error(`cannot mount the image: ${(await said).split('\n')[0]}`);
    await use(Rooted.at(`/proc/${holder.pid}/root${STAGE}`));
  } finally {
    holder.stdin.end();
    await closed;
  }
}
