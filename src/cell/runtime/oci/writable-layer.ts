// Where a container's own writes go: a folder, or with a disk limit a file system of that size.
import { chmodSync, chownSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listFiles } from '../../../platform/files.js';
import { quote } from '../../../platform/shell-quote.js';
import { bootId } from '../../machine.js';
import type { Tools } from './tools.js';

const MAX_BLANKS = 32;
const MKFS_OPTIONS = '-q -F -m 0 -b 4096 -i 8192 -O ^has_journal,^resize_inode -E nodiscard,lazy_itable_init=1';

export interface WritableLayer {
  /** The sandbox's. */
  folder: string;
  diskMb: number;
  firstId: number;
  /** Keeps empty file systems, since copying one is several times faster than making one. */
  blanksFolder: string;
}

/** Gives shell after which `rw/upper` and `rw/work` are ready, in the mount namespace in which it ran. */
export function prepareWritableLayer(tools: Tools, { folder, diskMb, firstId, blanksFolder }: WritableLayer): string {
  const [mountPoint, disk] = [join(folder, 'rw'), join(folder, 'disk')];
  for (const path of [join(mountPoint, 'upper'), join(mountPoint, 'work')]) {
    mkdirSync(path);
    chmodSync(path, 0o755);
    chownSync(path, firstId, firstId);
  }
  if (diskMb <= 0) return '';

  mkdirSync(blanksFolder, { recursive: true });
  const blanks = listFiles(blanksFolder);
  if (blanks.length > MAX_BLANKS) for (const name of blanks) rmSync(join(blanksFolder, name), { force: true });
  // Blanks are not synced, so one from before a reboot may be incomplete.
  const blank = quote(join(blanksFolder, `${diskMb}-${firstId}-${bootId()}`));
  const [image, draft] = [quote(disk), quote(`${disk}.blank`)];
  return `cp --sparse=always ${blank} ${image} 2>/dev/null || {
      : >${image}; truncate -s ${diskMb}M ${image}
      ${quote(tools['mkfs.ext4'])} ${MKFS_OPTIONS} -d ${quote(mountPoint)} ${image} >/dev/null
      cp --sparse=always ${image} ${draft}; mv ${draft} ${blank}
    }
    ${quote(tools.mount)} -n -t ext4 -o loop,noinit_itable,nobarrier,discard ${image} ${quote(mountPoint)}`;
}
