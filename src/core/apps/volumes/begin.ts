// Beginning and calling off operations.
import type { Removal } from '../../../api/volumes/link.js';
import { replacesData, serviceOfVolume, type VolumeOperation } from '../../../api/volumes/operations.js';
import { nameOfOperation } from '../../../api/volumes/words.js';
import { type Cell, cells, isReachable } from '../../cells/cells.js';
import { accept, answering, type Context, type Decision, refuse, type Refused, together } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import { noSuchCell } from '../../moves/drain.js';
import { homesOfService, isListedOn, isMissingData, volumesIn } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { cellCopies, mountableCopy } from '../../volumes/copies.js';
import { operationOn, volumeOperations } from '../../volumes/operations.js';
import { lacksForData } from '../rights/data.js';
import { unlessLacking } from '../rights/revisions.js';
import { awaitedCell } from './advance.js';
import { endOperation, nextGeneration, withEvent } from './phases.js';
import { isInUse } from './service.js';
import { homeCellOf, obstacleOn, restoreObstacle, unfitness } from './targets.js';

export interface OperationRequest extends Pick<VolumeOperation, 'kind' | 'service' | 'from' | 'by' | 'details'> {
  readonly volumes: readonly string[];
  readonly cell: Cell;
}

const conflict = (message: string): Refused => refuse('ResourceConflict', message);

/** A service's volumes, and the cell that has them. */
export function locateVolumes(state: State, service: string): Decision<{ volumes: string[]; cell: Cell }> {
  const [home] = homesOfService(state, service).values();
  if (!home) return refuse('ResourceNotFound', `${service} has no volumes; \`skep volume list\` shows those there are`);
  const cell = homeCellOf(state, service);
  if (!cell)
    return conflict(`the volumes of ${service} are in a data folder that the cell ${home.cellId} no longer has`);
  return answering({ volumes: volumesIn(state, service, cell), cell }, accept());
}

function isAboutToEnd(state: State, { kind, phase, cellId }: VolumeOperation): boolean {
  return (phase === 'switching' || kind === 'remove') && isReachable(state, cellId);
}

/** The disconnected cell without which it cannot end. */
function stuckOn(state: State, operation: VolumeOperation): string | undefined {
  return isAboutToEnd(state, operation) ? undefined : awaitedCell(state, operation);
}

/** Someone who needs their data back waits neither for a dead machine nor for a backup of the data that is to go. */
function yieldsToRestore(state: State, operation: VolumeOperation): boolean {
  return operation.kind === 'backup' || stuckOn(state, operation) !== undefined;
}

export function beginOperation(state: State, request: OperationRequest, context: Context): Decision<VolumeOperation> {
  const { cell, volumes, ...rest } = request;
  const { kind, service } = request;
  const permitted = unlessLacking(
    kind === 'move' || kind === 'restore' ? lacksForData(state, context.viewer, service, cell) : [],
  );
  if (!permitted.ok) return permitted;
  const other = operationOn(state, service);
  if (other && !(replacesData(request) && yieldsToRestore(state, other))) {
    const awaited = stuckOn(state, other);
    const doing = awaited === undefined ? 'under way' : `waiting for the cell ${awaited}, which is not connected`;
    return conflict(
      `the ${nameOfOperation(other)} of ${service} is ${doing}: wait for it, or run \`skep volume cancel ${service}\``,
    );
  }
  if (kind !== 'backup' && isHeld(state)) return conflict('the cluster is on hold: run `skep resume` first');
  const { id: cellId, folderId } = cell.description;
  const unfit = unfitness(state, cell);
  const obstacle = unfit
    ? `the cell ${cellId} ${unfit}`
    : replacesData(request) && restoreObstacle(state, cell, request);
  if (obstacle) return conflict(obstacle);
  const [id, startedAt] = [context.newGuid(), isoTime(context.nowNs)];
  const generation = kind === 'move' || replacesData(request) ? nextGeneration(state, service, volumes, context) : 0;
  const operation: VolumeOperation = {
    id,
    ...rest,
    volumes: [...volumes],
    cellId,
    folderId,
    generation,
    phase: 'working',
    attempt: 1,
    startedAt,
    phaseAt: startedAt,
  };
  const begun = withEvent(operation, 'began', accept([volumeOperations.put(state, id, operation)]));
  if (!other) return answering(operation, begun);
  const replaced = { ...other, details: { ...other.details, replacedBy: id } };
  return answering(operation, together([endOperation(state, replaced, context, `a ${kind} took its place`), begun]));
}

/** As last measured. */
export function bytesOf(state: State, { description }: Cell, volumes: readonly string[]): number {
  return volumes.reduce((sum, id) => sum + (mountableCopy(state, description.id, id)?.bytes ?? 0), 0);
}

export interface MoveRequest extends Pick<VolumeOperation, 'service' | 'by' | 'details'> {
  readonly cellId: string;
  /** By default the cell that the service runs on. */
  readonly source?: Cell;
}

export function beginMove(state: State, request: MoveRequest, context: Context): Decision<VolumeOperation> {
  const { service, cellId, by, details } = request;
  const [located, cell] = [locateVolumes(state, service), cells.get(state, cellId)];
  if (!located.ok) return located;
  if (!cell) return noSuchCell(state, cellId);
  const source = request.source ?? located.value.cell;
  const [from, volumes] = [source.description.id, volumesIn(state, service, source)];
  if (source === cell) return conflict(`${service} is on ${cellId} already`);
  const unfit = unfitness(state, source);
  if (unfit) return conflict(`${service} cannot move, since its cell ${from} ${unfit}`);
  const missing = volumes.find((id) => isMissingData(state, id));
  if (missing) return conflict(`${service} cannot move, since its cell ${from} does not have the data of ${missing}`);
  const obstacle = !operationOn(state, service) && obstacleOn(state, cell, service, bytesOf(state, source, volumes));
  if (obstacle) return conflict(`${service} stays on ${from}, since ${obstacle}`);
  return beginOperation(state, { kind: 'move', service, volumes, cell, from, by, details }, context);
}

export function beginRevert(
  state: State,
  { service, copy, by }: { service: string; copy: string; by?: string },
  context: Context,
): Decision<VolumeOperation> {
  for (const [cellId, { copies }] of cellCopies.all(state)) {
    const volumes = copies.flatMap(({ id, kept }) =>
      kept?.copy === copy && serviceOfVolume(id) === service ? id : [],
    );
    const cell = cells.get(state, cellId);
    if (cell && volumes.length > 0)
      return beginOperation(state, { kind: 'revert', service, volumes, cell, by, details: { copy } }, context);
  }
  return refuse('ResourceNotFound', `${service} has no copy ${copy}; \`skep volume list\` shows those there are`);
}

export function beginRemoval(
  state: State,
  request: { cell: string; copies: readonly { id: string; copy?: string }[]; by?: string },
  context: Context,
): Decision<VolumeOperation> {
  const cell = cells.get(state, request.cell);
  if (!cell) return noSuchCell(state, request.cell);
  const service = serviceOfVolume(request.copies[0]!.id);
  const copies: Removal['copies'] = [];
  const volumes: string[] = [];
  for (const { id, copy } of request.copies) {
    if (serviceOfVolume(id) !== service) return refuse('InvalidRequest', `${id} is not a volume of ${service}`);
    const found = cellCopies.get(state, request.cell)?.copies.find((one) => one.id === id && one.kept?.copy === copy);
    const isHome = copy === undefined && isListedOn(state, id, cell.description);
    if (!found && !isHome) return refuse('ResourceNotFound', `the cell ${request.cell} has no such copy of ${id}`);
    if (isHome && isInUse(state, id) && !isMissingData(state, id)) return conflict(`the volume ${id} is in use`);
    if (copy === undefined) volumes.push(id);
    copies.push({ id, copy, generation: found?.generation ?? 0 });
  }
  return beginOperation(
    state,
    { kind: 'remove', service, volumes, cell, by: request.by, details: { copies } },
    context,
  );
}

export function noSuchOperation(id: string): Refused {
  return refuse('ResourceNotFound', `there is no volume operation ${JSON.stringify(id)}`);
}

export function cancelOperation(state: State, id: string, by: string, context: Context): Decision {
  const operation = volumeOperations.get(state, id);
  if (!operation) return noSuchOperation(id);
  if (operation.endedAt) return accept();
  if (isAboutToEnd(state, operation))
    return conflict(`it is too late: the ${nameOfOperation(operation)} of ${operation.service} is about to end`);
  return endOperation(state, operation, context, `it was cancelled by ${by}`);
}
