import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

/** The disk that a partition is part of, or else the file system's own number. */
function diskOf(folder: string): string {
  const { dev } = statSync(folder, { bigint: true });
  const device = `/sys/dev/block/${(dev >> 8n) & 0xfffn}:${(dev & 0xffn) | ((dev >> 12n) & 0xfff00n)}`;
  if (!existsSync(device)) return String(dev);
  return existsSync(`${device}/partition`) ? dirname(realpathSync(device)) : realpathSync(device);
}

export function sharesDisk(one: string, other: string): boolean {
  return diskOf(one) === diskOf(other);
}
