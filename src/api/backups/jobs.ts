// The input and the result of a cell's job for a backup or a restore.
import * as z from 'zod';
import { repositoryAccess } from './repository.js';

export const backupInput = z.object({
  access: repositoryAccess,
  cluster: z.string(),
  service: z.string(),
  command: z.array(z.string()).optional(),
  maxPauseMs: z.number(),
});
export type BackupInput = z.infer<typeof backupInput>;

export const backupResult = z.object({
  snapshot: z.string(),
  bytes: z.number(),
  /** Absent if nothing was paused. */
  pausedMs: z.number().optional(),
  sharesDisk: z.boolean().optional(),
});
export type BackupResult = z.infer<typeof backupResult>;

export const restoreDetails = z.object({
  snapshot: z.string(),
  time: z.string(),
  from: z.string(),
  bytes: z.number(),
  /** For each volume to fill, by id, its name in the snapshot. */
  sources: z.record(z.string(), z.string()),
});
export type RestoreDetails = z.infer<typeof restoreDetails>;

export const restoreInput = restoreDetails.extend({ access: repositoryAccess });

export function sameDiskWarning(cellIds: readonly string[]): string {
  return (
    `The backup repository is on the same disk as the volumes of ${cellIds.join(', ')}, and would be lost with them. ` +
    'Use another disk, SFTP or S3.'
  );
}
