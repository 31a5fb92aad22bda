// Has a cell do something with the backup repository.
import { pipeline } from 'node:stream/promises';
import { type RepositoryAction, type RepositoryAnswer, repositoryAnswer } from '../../api/backups/repository.js';
import { cellsForRepository, NO_CELL } from '../../core/apps/volumes/backups/repository.js';
import { causeOf } from '../../platform/errors.js';
import { splitLines } from '../../platform/lines.js';
import type { ServerParts } from '../parts.js';

const CELLS_TO_TRY = 3;

/** Never throws: the answer's `fault` says what went wrong. */
export async function askCell(
  parts: ServerParts,
  cellId: string,
  wish: RepositoryAction,
  signal: AbortSignal,
): Promise<RepositoryAnswer> {
  let end = (): void => {};
  try {
    signal.throwIfAborted();
    const stream = parts.cells.openStream(cellId, { kind: 'repository', wish });
    if (!stream) throw new Error('it is not connected');
    end = () => void stream.destroy();
    signal.addEventListener('abort', end);
    // A failure on either side destroys the stream, and shows where the answer is read.
    if (wish.action === 'store') pipeline(parts.store.backup(), stream).catch(() => {});
    else stream.end();
    for await (const line of splitLines(stream)) return repositoryAnswer.parse(JSON.parse(line));
    throw new Error('it gave no answer');
  } catch (error) {
    return { fault: causeOf(signal.aborted ? signal.reason : error), isLocal: !signal.aborted };
  } finally {
    signal.removeEventListener('abort', end);
  }
}

/** Goes on to another cell if one cannot reach the repository. */
export async function askAnyCell(
  parts: ServerParts,
  wish: RepositoryAction,
  signal: AbortSignal,
): Promise<RepositoryAnswer & { cellId?: string }> {
  let first: string | undefined;
  for (const cellId of (await parts.engine.read(cellsForRepository)).slice(0, CELLS_TO_TRY)) {
    const answer = await askCell(parts, cellId, wish, signal);
    if (answer.fault === undefined) return { ...answer, cellId };
    if (!answer.isLocal) return { fault: (signal.aborted && first) || answer.fault };
    first ??= `on the cell ${cellId}, ${answer.fault}`;
  }
  return { fault: first ?? NO_CELL };
}
