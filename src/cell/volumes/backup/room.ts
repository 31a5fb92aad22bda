// A copy must never fill the disk that a database writes to.
import { formatBytes } from '../../../api/format.js';
import { type Clock, every } from '../../../platform/clock.js';
import { diskSpaceOf } from '../../../platform/disk-space.js';
import { nested } from '../../waiting.js';

const LOOK_MS = 100;

/** What is free beyond a twentieth of the disk, or 1 GiB if that is less. Some file systems give no size. */
function spareBytesIn(folder: string): number {
  const { totalBytes, freeBytes } = diskSpaceOf(folder);
  return totalBytes === 0 ? Infinity : freeBytes - Math.min(totalBytes / 20, 2 ** 30);
}

export function needRoom(folder: string, bytes: number, what: string): void {
  const spareBytes = Math.max(0, spareBytesIn(folder));
  if (bytes <= spareBytes) return;
  throw new Error(`${what} needs ${formatBytes(bytes)}, and the cell's disk can spare only ${formatBytes(spareBytes)}`);
}

/** Gives up on work that writes to the folder before the disk is full. */
export function whileRoomLasts<Value>(
  { folder, clock, signal }: { folder: string; clock: Clock; signal: AbortSignal },
  what: string,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  return nested(signal, (room) => {
    const cancel = every(clock, LOOK_MS, () => {
      try {
        if (spareBytesIn(folder) < 0) throw new Error(`${what} was about to fill the cell's disk`);
      } catch (error) {
        room.abort(error);
      }
    });
    return work(room.signal).finally(cancel);
  });
}
