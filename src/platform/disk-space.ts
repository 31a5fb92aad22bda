import { statfsSync } from 'node:fs';
import { codeOf } from './errors.js';

export interface DiskSpace {
  readonly totalBytes: number;
  /** Without what the file system keeps for root. */
  readonly freeBytes: number;
}

const FEWEST_FREE_INODES = 64;

/** Of the file system that holds the folder. One that has run out of inodes has no room, whatever its blocks say. */
export function diskSpaceOf(folder: string): DiskSpace {
  const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
  const isOutOfInodes = files > 0 && ffree < FEWEST_FREE_INODES;
  return { totalBytes: blocks * bsize, freeBytes: isOutOfInodes ? 0 : bavail * bsize };
}

/** Also for what a program or a database says, which comes only as text. */
export function isDiskFullError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if (codeOf(error) === 'ENOSPC' || codeOf(error) === 'EDQUOT') return true;
  return (
    /no space left on device|disk quota exceeded|disk is full/i.test(error.message) || isDiskFullError(error.cause)
  );
}
