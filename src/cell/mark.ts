import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { causeOf } from '../platform/errors.js';
import { replaceFile } from '../platform/files.js';
import type { Logger } from '../platform/logger.js';
import type { KeptMark } from './reconciler.js';

/** Not synced: a mark that a power cut loses only leaves an older one, or none. */
export function markIn(folder: string, logger: Logger): KeptMark {
  const file = join(folder, 'mark');
  let kept: string | undefined;
  let writtenLength: number | undefined;
  try {
    kept = readFileSync(file, 'utf8') || undefined;
  } catch {
    // None has been sent yet.
  }
  return {
    read: () => kept,
    write(mark) {
      if (mark === kept) return;
      kept = mark;
      try {
        // Each order waits for this, and a rename over a file makes ext4 go to the disk. One small write cannot tear.
        if (mark.length === writtenLength) writeFileSync(file, mark, { flag: 'r+' });
        else replaceFile(file, mark);
        writtenLength = mark.length;
      } catch (error) {
        writtenLength = undefined;
        logger.warn({}, `cannot write ${file}: ${causeOf(error)}`);
      }
    },
  };
}
