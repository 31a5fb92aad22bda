// What the server makes of a cell's reports about volumes.
import type { JobReport, VolumeCopy } from '../../../api/volumes/link.js';
import { replacesData, serviceOfVolume } from '../../../api/volumes/operations.js';
import { same } from '../../../manifest/manifest.js';
import { cells } from '../../cells/cells.js';
import { accept, type Context, type Decision, together } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import { volumeHomes } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { cellCopies } from '../../volumes/copies.js';
import { volumeOperations } from '../../volumes/operations.js';
import { takeNewVolumesAlong } from './advance.js';
import { jobIdOf } from './cell-orders.js';
import { endOperation, enterPhase } from './phases.js';
import { holdersOf } from './service.js';
import { fence, switchOver } from './switch.js';
import { restoreObstacle } from './targets.js';
import { noteProgress } from './transfers.js';

/** `copies` is undefined for a cell that is too old to say. */
export function noteCopies(
  state: State,
  cellId: string,
  copies: readonly VolumeCopy[] | undefined,
  context: Context,
): Decision {
  const folderId = cells.get(state, cellId)?.description.folderId;
  if (folderId === undefined) return accept();
  const noted = cellCopies.put(state, cellId, copies && { folderId, copies });
  // The records follow a swap that the cell has made, and a move or a restore that a restored store has forgotten.
  const newer = (copies ?? []).filter(({ id, generation, kept }) => {
    const home = volumeHomes.get(state, id);
    return home && !kept && generation > (home.generation ?? 0) && (home.folderId === folderId || isHeld(state));
  });
  const arrived = newer.filter(({ id }) => volumeHomes.get(state, id)!.folderId !== folderId);
  const services = new Set(arrived.map(({ id }) => serviceOfVolume(id)));
  const stale = [...services].flatMap((service) => holdersOf(state, service)).filter((copy) => copy.cellId !== cellId);
  return together([
    accept(same(noted.before, noted.after) ? [] : [noted]),
    accept(newer.map(({ id, generation }) => volumeHomes.put(state, id, { cellId, folderId, generation }))),
    fence(state, stale, `its volumes were found on ${cellId}`, context),
  ]);
}

export function noteJob(state: State, cellId: string, report: JobReport, context: Context): Decision {
  const found = volumeOperations.get(state, report.operation);
  if (found?.cellId !== cellId || jobIdOf(found) !== report.id) return accept();
  if (report.state === 'running') return noteProgress(state, found, report.progress);
  if (report.state === 'failed') return endOperation(state, found, context, report.error ?? 'its cell gave no cause');
  const operation = { ...found, result: report.result ?? found.result };
  if (operation.phase === 'switching')
    return takeNewVolumesAlong(state, operation, context) ?? switchOver(state, operation, context);
  if (!replacesData(operation)) return endOperation(state, operation, context);
  const obstacle = restoreObstacle(state, cells.get(state, cellId)!, operation);
  return obstacle
    ? endOperation(state, operation, context, obstacle)
    : enterPhase(state, operation, 'stopping', context);
}
