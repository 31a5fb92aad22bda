import * as z from 'zod';

const [MIB, GIB] = [2 ** 20, 2 ** 30];

/** Of the file system that holds a data folder. */
export const diskSpace = z.object({ totalBytes: z.number().nonnegative(), freeBytes: z.number().nonnegative() });
export type DiskSpace = z.infer<typeof diskSpace>;

export type DiskLevel = 'roomy' | 'nearly-full' | 'full';

/** Nearly full is under a tenth, and under 5 GiB. Some file systems give no size, and count as roomy. */
export function diskLevel({ totalBytes, freeBytes }: DiskSpace): DiskLevel {
  if (totalBytes > 0 && freeBytes < MIB) return 'full';
  return freeBytes < Math.min(totalBytes / 10, 5 * GIB) ? 'nearly-full' : 'roomy';
}

/** Whether a new figure is worth telling: free space changes all the time. */
export function hasMoved(before: DiskSpace | undefined, now: DiskSpace): boolean {
  if (!before || diskLevel(before) !== diskLevel(now) || before.totalBytes !== now.totalBytes) return true;
  return Math.abs(now.freeBytes - before.freeBytes) > Math.max(before.freeBytes / 50, MIB);
}
