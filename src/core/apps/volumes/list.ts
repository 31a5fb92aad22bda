import type { VolumeSummary } from '../../../api/volumes/endpoints.js';
import { serviceOfVolume, type VolumeOperation } from '../../../api/volumes/operations.js';
import { isReachable } from '../../cells/cells.js';
import { cellOfHome, isMissingData, volumeHomes } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { DAY_NS, nsOf } from '../../time.js';
import { seesApp, type Viewer } from '../../viewer.js';
import { cellCopies, mountableCopy } from '../../volumes/copies.js';
import { lastBackups } from '../../volumes/last-backups.js';
import { operationsOf, volumeOperations, withProgress } from '../../volumes/operations.js';
import { isInUse } from './service.js';

const FAILURE_SHOWN_NS = DAY_NS;

const isOfApp = (name: string, app: string | undefined, viewer: Viewer | undefined): boolean =>
  (app === undefined || name.startsWith(`${app}/`)) && seesApp(viewer, name.split('/')[0]);

function volumesThemselves(state: State, isWanted: (id: string) => boolean): VolumeSummary[] {
  return [...volumeHomes.all(state)]
    .filter(([id]) => isWanted(id))
    .map(([id, home]) => {
      const [service, cell] = [serviceOfVolume(id), cellOfHome(state, home)];
      const cellId = cell?.description.id ?? home.cellId;
      const last = lastBackups.get(state, service);
      return {
        id,
        service,
        cellId,
        state: isMissingData(state, id) ? 'missing' : isInUse(state, id) ? 'in-use' : 'unused',
        generation: home.generation ?? 0,
        bytes: cell && mountableCopy(state, cellId, id)?.bytes,
        connected: isReachable(state, cellId),
        lastBackup:
          last && last.volumes?.includes(id) !== false ? { time: last.time, snapshot: last.snapshot } : undefined,
      };
    });
}

function otherCopies(state: State, isWanted: (id: string) => boolean): VolumeSummary[] {
  return [...cellCopies.all(state)].flatMap(([cellId, { folderId, copies }]) =>
    copies
      .filter(({ id, kept }) => isWanted(id) && (kept ?? volumeHomes.get(state, id)?.folderId !== folderId))
      .map(({ id, generation, bytes, kept }): VolumeSummary => {
        const about = { id, service: serviceOfVolume(id), cellId, generation, bytes };
        const connected = isReachable(state, cellId);
        return { ...about, state: kept?.cause ?? 'unclaimed', copy: kept?.copy, keptAt: kept?.at, connected };
      }),
  );
}

/** By id. Each volume comes before its other copies, and those with the newest first. */
export function summariseVolumes(state: State, app?: string, viewer?: Viewer): VolumeSummary[] {
  const isWanted = (id: string): boolean => isOfApp(id, app, viewer);
  const others = otherCopies(state, isWanted).sort((a, b) => (b.keptAt ?? '').localeCompare(a.keptAt ?? ''));
  return [...volumesThemselves(state, isWanted), ...others].sort((a, b) => a.id.localeCompare(b.id));
}

export function summariseOperations(
  state: State,
  app: string | undefined,
  nowNs: bigint,
  viewer?: Viewer,
): Record<'operations' | 'failures', VolumeOperation[]> {
  const all = [...volumeOperations.all(state).values()].filter(({ service }) => isOfApp(service, app, viewer));
  const isNews = (one: VolumeOperation): boolean =>
    nowNs - nsOf(one.phaseAt) < FAILURE_SHOWN_NS && operationsOf(state, one.service).at(-1) === one;
  return {
    operations: all.filter(({ endedAt }) => !endedAt).map((one) => withProgress(state, one)),
    failures: all.filter((one) => one.phase === 'failed' && isNews(one)),
  };
}
