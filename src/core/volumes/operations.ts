import {
  serviceOfVolume,
  storedOperation,
  type VolumeOperation,
  type VolumeProgress,
} from '../../api/volumes/operations.js';
import type { Needs } from '../state/needs.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

/** By id. A service has at most one that has not ended. */
export const volumeOperations = new Table<VolumeOperation>('volume-operation', storedOperation);
/** By the id of an operation that has not ended. */
export const operationProgress = new Table<VolumeProgress>('volume-progress', 'volatile');

const byService = volumeOperations.index(({ service }) => service);
const unfinishedByService = volumeOperations.index(({ service, endedAt }) => (endedAt ? undefined : service));
const byActivity = volumeOperations.index(({ endedAt }) => (endedAt ? undefined : 'unfinished'));

export function operationOn(state: State, service: string): VolumeOperation | undefined {
  return [...unfinishedByService(state, service).values()][0];
}

/** The oldest first. */
export function operationsOf(state: State, service: string): VolumeOperation[] {
  return [...byService(state, service).values()].sort((a, b) => a.startedAt.localeCompare(b.startedAt));
}

export function unfinishedOperations(state: State): ReadonlyMap<string, VolumeOperation> {
  return byActivity(state, 'unfinished');
}

export function withProgress(state: State, operation: VolumeOperation): VolumeOperation {
  return { ...operation, progress: operationProgress.get(state, operation.id) };
}

/** Whether an operation needs one of this work's volumes to stay as it is, so that no instance may get it. */
export function isLocked(state: State, { reservation }: Needs): boolean {
  return (reservation.volumes ?? []).some((id) => {
    const operation = operationOn(state, serviceOfVolume(id));
    return operation?.kind === 'remove'
      ? operation.volumes.includes(id)
      : (operation?.phase ?? 'working') !== 'working';
  });
}
