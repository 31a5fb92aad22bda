// What an operation does next, apart from what its cells report.
import type { VolumeOperation } from '../../../api/volumes/operations.js';
import { cells, isMissing, isReachable, links } from '../../cells/cells.js';
import { type Context, type Decision } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import { stopCopy } from '../../lrps/instances.js';
import { Auction } from '../../placement/auction.js';
import { volumeHomes, volumesIn } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { MINUTE_NS, SECOND_NS } from '../../time.js';
import { unfinishedOperations } from '../../volumes/operations.js';
import { fetchNeeds, hasAnythingToFetch } from '../jobs/fetch.js';
import { newFetch } from '../jobs/runs.js';
import { runs, serviceOf, valuesOf } from '../records.js';
import { endOperation, enterPhase, fetchIdOf, repeatOperation } from './phases.js';
import { appOf, holdersOf, namesIn, wantedLrp } from './service.js';
import { homeCellOf } from './targets.js';

/** Enough for a reboot. */
const PATIENCE_NS = 10n * MINUTE_NS;
/** Enough for a failover or a restart of the cell. The service is down meanwhile. */
const PATIENCE_WHILE_STOPPED_NS = 10n * SECOND_NS;

/** A cell that the operation needs, and that has no link. */
export function awaitedCell(state: State, { cellId, from }: VolumeOperation): string | undefined {
  return [cellId, from].find((id) => id !== undefined && !isReachable(state, id));
}

/** Whether the service is kept from running on old data that it could run on. */
function keepsServiceDown(state: State, { phase, service, cellId }: VolumeOperation): boolean {
  return phase !== 'working' && homeCellOf(state, service)?.description.id !== cellId;
}

export function patienceOf(state: State, operation: VolumeOperation): bigint {
  return keepsServiceDown(state, operation) ? PATIENCE_WHILE_STOPPED_NS : PATIENCE_NS;
}

/**
 * The operation has waited too long for a cell. If the service is down meanwhile it starts over, and otherwise it
 * fails.
 */
export function giveUpWaiting(state: State, operation: VolumeOperation, context: Context): Decision {
  const cause = `the cell ${awaitedCell(state, operation)} is not connected`;
  return keepsServiceDown(state, operation)
    ? repeatOperation(state, operation, context, cause)
    : endOperation(state, operation, context, cause);
}

function fatalCause(state: State, { kind, cellId, folderId, from, volumes }: VolumeOperation): string | undefined {
  if (kind !== 'backup' && isHeld(state)) return 'the store went back in time';
  const target = cells.get(state, cellId)?.description;
  if (target?.folderId !== folderId) return `the cell ${cellId} ${target ? 'has another data folder' : 'was removed'}`;
  if (!target.features?.includes('volume-operations')) return `the cell ${cellId} came back with an older skep`;
  if (from === undefined) return undefined;
  const source = cells.get(state, from)?.description;
  const hasThem = source && volumes.every((id) => volumeHomes.get(state, id)?.folderId === source.folderId);
  return hasThem ? undefined : `the cell ${from} no longer has the volumes`;
}

/** The image and the source go to the new cell while the service still runs on the old one. */
function fetchAhead(state: State, operation: VolumeOperation, context: Context): Decision | undefined {
  const { service, cellId } = operation;
  const [id, lrp] = [fetchIdOf(operation), wantedLrp(state, service)];
  const fetch = runs.get(state, id);
  if (fetch?.endedAt && fetch.state !== 'succeeded') {
    const cause = `the cell ${cellId} could not fetch the service's image or source: ${fetch.reason ?? 'cancelled'}`;
    return endOperation(state, operation, context, cause);
  }
  if (fetch || !lrp) return undefined;
  const app = appOf(state, service)!;
  const { spec } = serviceOf(state, app, lrp);
  if (!hasAnythingToFetch(spec) || new Auction(state).obstacleTo(fetchNeeds(spec, cellId))) return undefined;
  const owner = { ...namesIn(service), revision: lrp.revision };
  return newFetch(state, { id, cellId, owner, spec }, valuesOf(state, app, lrp.revision), context);
}

/** A restore does not wait for another cell that has no link. What that may still run is fenced at the switch. */
function stopHolders(state: State, operation: VolumeOperation, context: Context): Decision | undefined {
  const { kind, service } = operation;
  const isAwaited = (cellId: string): boolean =>
    kind === 'move' ||
    (!isMissing(state, cellId) && (cellId === operation.cellId || links.get(state, cellId) === true));
  const holders = holdersOf(state, service).filter(({ cellId }) => isAwaited(cellId));
  if (holders.length === 0) return enterPhase(state, operation, kind === 'move' ? 'finishing' : 'switching', context);
  const next = holders.find((copy) => !copy.stopping && links.get(state, copy.cellId));
  return next && stopCopy(state, next, context);
}

export function isStoppingForOperation(state: State, instanceGuid: string): boolean {
  return [...unfinishedOperations(state).values()].some(
    ({ phase, service }) =>
      phase === 'stopping' && holdersOf(state, service).some((copy) => copy.instanceGuid === instanceGuid),
  );
}

/** Starts a move over if a deploy has made another volume on its source, since a service's volumes move together. */
export function takeNewVolumesAlong(state: State, operation: VolumeOperation, context: Context): Decision | undefined {
  const source = operation.kind === 'move' ? cells.get(state, operation.from!) : undefined;
  const volumes = source ? volumesIn(state, operation.service, source) : [];
  const added = volumes.find((id) => !operation.volumes.includes(id));
  if (added === undefined) return undefined;
  return repeatOperation(state, { ...operation, volumes }, context, `a deploy added the volume ${added}`);
}

export function advance(state: State, operation: VolumeOperation, context: Context): Decision | undefined {
  const cause = fatalCause(state, operation);
  if (cause) return endOperation(state, operation, context, cause);
  const repeated = takeNewVolumesAlong(state, operation, context);
  if (repeated) return repeated;
  if (operation.phase === 'stopping') return stopHolders(state, operation, context);
  return operation.kind === 'move' && operation.phase === 'working' ? fetchAhead(state, operation, context) : undefined;
}
