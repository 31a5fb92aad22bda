import { randomUUID } from 'node:crypto';
import { sameDiskWarning } from '../../api/backups/jobs.js';
import { cellsForRepository } from '../../core/apps/volumes/backups/repository.js';
import { HttpError } from '../http/http-error.js';
import type { ServerParts } from '../parts.js';
import { askCell } from './ask.js';

const NAMED_CELLS = 5;

const some = (ids: readonly string[]): string[] =>
  ids.length > NAMED_CELLS ? [...ids.slice(0, NAMED_CELLS), `${ids.length - NAMED_CELLS} more`] : [...ids];

/**
 * Refuses a folder unless all connected cells see the same one, since any of them may come to hold a volume. Resolves
 * to warnings. A cell that joins later is found out by the repository's id.
 */
export async function checkFolder(parts: ServerParts, folder: string, signal: AbortSignal): Promise<string[]> {
  const cellIds = await parts.engine.read(cellsForRepository);
  const [first] = cellIds;
  if (first === undefined) return ['No cell is connected, so skep could not check that all see the same folder.'];
  const wish = { action: 'mark', folder, mark: randomUUID() } as const;
  const { fault } = await askCell(parts, first, { ...wish, step: 'leave' }, signal);
  if (fault) throw new HttpError(400, 'InvalidRequest', `the cell ${first} cannot write to ${folder}: ${fault}`);
  const answers = await Promise.all(cellIds.map((id) => askCell(parts, id, { ...wish, step: 'find' }, signal)));
  await askCell(parts, first, { ...wish, step: 'take' }, signal);
  const blind = cellIds.filter((_, at) => answers[at]!.fault !== undefined);
  if (blind.length > 0) {
    const what = `${folder} is not the same folder on the cell ${first} as on ${some(blind).join(', ')}`;
    throw new HttpError(400, 'InvalidRequest', `${what}. Mount it on every cell, or use SFTP or S3.`);
  }
  const sharing = cellIds.filter((_, at) => answers[at]!.sharesDisk);
  return sharing.length > 0 ? [sameDiskWarning(some(sharing))] : [];
}
