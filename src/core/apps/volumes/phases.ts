// The changes of an operation's record, each with its event.
import type { VolumeOperation } from '../../../api/volumes/operations.js';
import { nameOfOperation } from '../../../api/volumes/words.js';
import { accept, type Context, type Decision, together } from '../../decision.js';
import { shortReason } from '../../limits.js';
import { noting } from '../../notes.js';
import { homesOfService } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { isoTime, SECOND_NS } from '../../time.js';
import { cellsWithCopyOf } from '../../volumes/copies.js';
import { operationProgress, operationsOf, volumeOperations } from '../../volumes/operations.js';
import { stopRun } from '../jobs/runs.js';
import { KINDS } from './kinds.js';
import { namesIn } from './service.js';

const KEPT_OPERATIONS = 10;
const MAX_ATTEMPTS = 10;

/** The id of the run that brings a service's image and source to the cell that it moves to. */
export const fetchIdOf = ({ id }: VolumeOperation): string => `${id}-fetch`;

/**
 * Higher than any before, and never given twice. It is at least the time in seconds, so that this also holds for
 * generations that a restored store has forgotten.
 */
export function nextGeneration(state: State, service: string, volumes: readonly string[], context: Context): number {
  const copies = volumes.flatMap((id) =>
    [...cellsWithCopyOf(state, id).values()].flatMap((cell) => cell.copies.filter((copy) => copy.id === id)),
  );
  const known = [...homesOfService(state, service).values(), ...operationsOf(state, service), ...copies];
  return Math.max(Number(context.nowNs / SECOND_NS), ...known.map(({ generation = 0 }) => generation + 1));
}

export function withEvent(
  operation: VolumeOperation,
  what: 'began' | 'repeated' | 'done' | 'failed',
  decision: Decision,
  cause?: string,
): Decision {
  const { kind, service, cellId, by } = operation;
  const words = { began: 'began', repeated: 'starts again', done: 'is done', failed: 'failed' };
  const level = what === 'failed' ? 'problem' : kind === 'backup' ? 'routine' : 'change';
  const message = `the ${nameOfOperation(operation)} of its volumes ${words[what]}`;
  const { app, name } = namesIn(service);
  return noting({ type: `volume-${kind}-${what}`, level, message, cause, by, app, name, cellId }, decision);
}

export function enterPhase(
  state: State,
  operation: VolumeOperation,
  phase: VolumeOperation['phase'],
  { nowNs }: Context,
): Decision {
  return accept([volumeOperations.put(state, operation.id, { ...operation, phase, phaseAt: isoTime(nowNs) })]);
}

/** Without an error, it is done. */
export function endOperation(state: State, operation: VolumeOperation, context: Context, error?: string): Decision {
  const [phase, endedAt] = [error === undefined ? 'done' : 'failed', isoTime(context.nowNs)] as const;
  const ended: VolumeOperation = { ...operation, phase, phaseAt: endedAt, endedAt, error: error && shortReason(error) };
  const others = operationsOf(state, operation.service).filter(({ id }) => id !== operation.id);
  const records = accept([
    volumeOperations.put(state, operation.id, ended),
    operationProgress.put(state, operation.id, undefined),
    ...others.slice(0, 1 - KEPT_OPERATIONS).map(({ id }) => volumeOperations.put(state, id, undefined)),
  ]);
  const fetch = stopRun(state, fetchIdOf(operation), context);
  const own = KINDS[operation.kind].ended?.(state, ended, context) ?? accept();
  return withEvent(ended, phase, together([records, fetch.ok ? fetch : accept(), own]), ended.error);
}

/**
 * Lets the service run on its old data again, and starts over. What was staged, or even swapped in, is out of date from
 * then on, so the next attempt has another generation.
 */
export function repeatOperation(state: State, operation: VolumeOperation, context: Context, cause: string): Decision {
  const { service, volumes, attempt } = operation;
  if (attempt >= MAX_ATTEMPTS)
    return endOperation(
      state,
      operation,
      context,
      `it was interrupted ${attempt} times, the last time because ${cause}`,
    );
  const again = { ...operation, attempt: attempt + 1, generation: nextGeneration(state, service, volumes, context) };
  return withEvent(operation, 'repeated', enterPhase(state, again, 'working', context), cause);
}
