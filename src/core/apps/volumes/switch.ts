// The one commit in which new data becomes the volume. Until it, the old copy is whole and can be gone back to.
import type { VolumeOperation } from '../../../api/volumes/operations.js';
import { cells } from '../../cells/cells.js';
import { accept, type Change, type Context, type Decision, together } from '../../decision.js';
import { groupBy } from '../../groups.js';
import { changeSlot, replacementFor } from '../../lrps/instances.js';
import { without } from '../../lrps/transitions.js';
import { keptRooms } from '../../placement/kept-room.js';
import { homesOfService, volumeHomes } from '../../placement/volumes.js';
import type { InstanceRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { fencedInstances } from '../../volumes/fenced.js';
import { slotKey } from '../../work-keys.js';
import { endOperation } from './phases.js';
import { declaredVolumes, holdersOf, lrpsOf, needsOfService } from './service.js';

function fenceAround(state: State, { cellId, instanceGuid, message }: InstanceRecord): Change[] {
  const net = message.actualLrpNetInfo;
  if (!net || !cells.get(state, cellId)) return [];
  const address = net.instanceAddress === '' || net.instanceAddress === net.address ? undefined : net.instanceAddress;
  const fenced = { cellId, host: net.address, hostPorts: net.ports.map(({ hostPort }) => hostPort), address };
  return [fencedInstances.put(state, instanceGuid, fenced)];
}

/**
 * Drops the records of these instances. That takes them out of every router and every cell's balancing, and has their
 * cell stop them, at once or when it returns.
 */
export function fence(state: State, copies: readonly InstanceRecord[], cause: string, context: Context): Decision {
  const bySlot = groupBy(copies, slotKey);
  return together([
    accept(copies.flatMap((copy) => fenceAround(state, copy))),
    ...[...bySlot.values()].map((dropped) => {
      const key = dropped[0]!;
      const rest = dropped.reduce(without, state.slot(key.processGuid, key.index));
      return changeSlot(state, key, { ...rest, ordinary: rest.ordinary ?? replacementFor(state, key, context, cause) });
    }),
  ]);
}

function newHomes(state: State, operation: VolumeOperation): Change[] {
  const { kind, service, volumes, cellId, folderId, generation } = operation;
  // A volume that restored data lacks starts empty, since a service's volumes are all on one cell. A move empties none.
  const homes = homesOfService(state, service);
  const others = (kind === 'move' ? [] : declaredVolumes(state, service)).filter(
    (id) => !volumes.includes(id) && homes.has(id) && homes.get(id)!.folderId !== folderId,
  );
  return [
    ...volumes.map((id) => volumeHomes.put(state, id, { cellId, folderId, generation })),
    ...others.map((id) => volumeHomes.put(state, id, { cellId, folderId })),
  ];
}

function movedRoom(state: State, operation: VolumeOperation): Change[] {
  const { kind, service, cellId, volumes } = operation;
  if (kind === 'move' && !declaredVolumes(state, service).some((id) => volumes.includes(id))) return [];
  const reservation = keptRooms.get(state, service)?.reservation ?? needsOfService(state, service)?.reservation;
  const processGuids = lrpsOf(state, service).map(({ processGuid }) => processGuid);
  return reservation ? [keptRooms.put(state, service, { cellId, processGuids, reservation })] : [];
}

export function switchOver(state: State, operation: VolumeOperation, context: Context): Decision {
  const { kind, service, cellId } = operation;
  const cause = `its volumes were ${kind === 'move' ? 'moved to' : 'replaced on'} ${cellId}`;
  // One that waits out a back-off need not, since its crashes were on the old data.
  const waiting = lrpsOf(state, service)
    .flatMap(({ processGuid }) => state.slot(processGuid, 0).ordinary ?? [])
    .filter((copy) => copy.cellId === '');
  return together([
    endOperation(state, operation, context),
    accept([...newHomes(state, operation), ...movedRoom(state, operation)]),
    fence(state, [...holdersOf(state, service), ...waiting], cause, context),
  ]);
}
