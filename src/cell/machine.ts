import { readFileSync, statfsSync } from 'node:fs';
import { totalmem } from 'node:os';

const MIB = 2 ** 20;
const MAX_INT32 = 2 ** 31 - 1;

export function bootId(): string {
  return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
}

/** The machine's memory, or the limit of the cell's cgroup if that is less. */
export function memoryCapacityMb(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / MIB);
}

export function diskCapacityMb(folder: string): number {
  const { blocks, bsize } = statfsSync(folder);
  return Math.min(Math.floor((blocks * bsize) / MIB), MAX_INT32);
}
