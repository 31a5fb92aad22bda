import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { reversion } from '../../api/volumes/link.js';
import { needProgram } from '../programs.js';
import type { JobHandler } from './agent.js';
import { bytesUsedBy } from './copy/disk.js';
import type { VolumeFolders } from './folders.js';

/** Stages a copy of kept copies. They stay as they are, so that a failure changes nothing. */
export function revertHandler(folders: VolumeFolders): JobHandler {
  return async ({ operation, generation, volumes, input }, { signal }) => {
    const { copy } = reversion.parse(input);
    const kept = volumes.map((id) => {
      const found = folders.copies().find((one) => one.id === id && one.kept?.copy === copy);
      if (!found) throw new Error(`the copy ${copy} of ${id} is gone`);
      return { id, data: join(found.home, 'data'), label: found.label };
    });
    const sizes = await Promise.all(kept.map(({ data }) => bytesUsedBy(data)));
    await folders.clearFor(
      operation,
      sizes.reduce((sum, bytes) => sum + bytes, 0),
    );
    for (const { id, data } of kept) {
      const args = ['-a', '--reflink=auto', '-T', '--', `${data}/.`, folders.stage(operation, id)];
      await promisify(execFile)(needProgram('cp', 'coreutils'), args, { signal }).catch(
        (error: Error & { stderr?: string }) => {
          throw new Error(error.stderr?.split('\n')[0] || error.message);
        },
      );
    }
    await folders.seal(
      operation,
      generation,
      kept.map(({ label }) => label),
    );
  };
}
