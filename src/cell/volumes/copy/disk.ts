import { execFile } from 'node:child_process';
import { needProgram, runScript } from '../../programs.js';

export function syncFileSystem(folder: string): Promise<void> {
  return runScript('exec sync -f "$1"', [folder]);
}

/** Holes count for nothing, and a file with several names once. */
export function bytesUsedBy(folder: string): Promise<number> {
  return new Promise((resolve, reject) => {
    // `du` fails for a file that goes while it counts, and still gives the sum.
    execFile(needProgram('du', 'coreutils'), ['-sD', '-B1', '--', folder], (error, said, complaint) => {
      if (/^\d/.test(said)) resolve(parseInt(said));
      else reject(new Error(complaint.split('\n')[0] || error?.message));
    });
  });
}
