// What becomes of a move as its transfer goes on. Each decision names the attempt that it is about, so the late news of
// an earlier one changes nothing.
import type { VolumeOperation, VolumeProgress } from '../../../api/volumes/operations.js';
import { cells } from '../../cells/cells.js';
import { accept, type Context, type Decision } from '../../decision.js';
import { volumesIn } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { operationProgress, volumeOperations } from '../../volumes/operations.js';
import { runs } from '../records.js';
import { endOperation, enterPhase, fetchIdOf, repeatOperation } from './phases.js';
import { appOf } from './service.js';
import { obstacleOn } from './targets.js';

export type Attempt = Pick<VolumeOperation, 'id' | 'attempt'>;

/** The operation, while this attempt at it goes on. */
export function currentAttempt(state: State, { id, attempt }: Attempt): VolumeOperation | undefined {
  const operation = volumeOperations.get(state, id);
  return operation?.attempt === attempt && !operation.endedAt ? operation : undefined;
}

export function noteProgress(state: State, attempt: Attempt, progress: VolumeProgress | undefined): Decision {
  return accept(currentAttempt(state, attempt) ? [operationProgress.put(state, attempt.id, progress)] : []);
}

/** Little is left to copy. The service is stopped, unless that must wait or it could no longer start on the new cell. */
export function caughtUp(state: State, attempt: Attempt, context: Context): Decision {
  const operation = currentAttempt(state, attempt);
  if (operation?.phase !== 'working') return accept();
  const { service, cellId, from } = operation;
  const fetch = runs.get(state, fetchIdOf(operation));
  if (fetch && !fetch.endedAt)
    return noteProgress(state, attempt, { text: `waiting for ${cellId} to fetch the service` });
  if (appOf(state, service)?.deploy) return noteProgress(state, attempt, { text: 'waiting for the deploy to end' });
  const obstacle = obstacleOn(state, cells.get(state, cellId)!, service);
  if (obstacle) return endOperation(state, operation, context, obstacle);
  return withVolumesAsTheyAre(state, operation, from!, context) ?? enterPhase(state, operation, 'stopping', context);
}

/** A deploy may have given the service another volume since the transfer began. */
function withVolumesAsTheyAre(
  state: State,
  operation: VolumeOperation,
  from: string,
  context: Context,
): Decision | undefined {
  const volumes = volumesIn(state, operation.service, cells.get(state, from)!);
  if (volumes.every((id) => operation.volumes.includes(id))) return undefined;
  return repeatOperation(state, { ...operation, volumes }, context, 'the service got another volume');
}

/** All that the stopped service left is on the new cell's disk. */
export function transferred(state: State, attempt: Attempt, context: Context): Decision {
  const operation = currentAttempt(state, attempt);
  if (operation?.phase !== 'finishing') return accept();
  return (
    withVolumesAsTheyAre(state, operation, operation.from!, context) ??
    enterPhase(state, operation, 'switching', context)
  );
}

/** A fault that a cell named would come again, so only an interruption is worth another attempt. */
export function transferEnded(
  state: State,
  attempt: Attempt,
  { cause, isFault }: { cause: string; isFault: boolean },
  context: Context,
): Decision {
  const operation = currentAttempt(state, attempt);
  if (!operation || operation.phase === 'switching') return accept();
  return isFault ? endOperation(state, operation, context, cause) : repeatOperation(state, operation, context, cause);
}
