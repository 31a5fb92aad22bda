import { type InstanceRecord, PRESENCES, type Slot } from '../../core/state/records.js';
import type { State } from '../../core/state/state.js';
import { standardError } from '../../model/errors.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { type List, listOf, rpc } from './rpc.js';
import { groupBytes, groupOf } from './views.js';
import { field } from './wire.js';

/** An empty field matches everything. */
interface Filter {
  readonly domain?: string;
  readonly cellId?: string;
  readonly processGuid?: string;
  readonly index?: number;
}

function matches(copy: InstanceRecord | undefined, { domain, cellId, index }: Filter): copy is InstanceRecord {
  return (
    copy !== undefined &&
    (!domain || copy.domain === domain) &&
    (!cellId || copy.cellId === cellId) &&
    copy.index === (index ?? copy.index)
  );
}

/** Visits the slots that the narrowest index offers. They may hold copies that do not match. */
function visitSlots(state: State, { cellId, processGuid, index }: Filter, visit: (slot: Slot) => void): void {
  if (processGuid && index !== undefined) visit(state.slot(processGuid, index));
  else if (processGuid) state.process(processGuid).slots.forEach(visit);
  else if (cellId)
    new Set([...state.ledger(cellId).instances].map((copy) => state.slot(copy.processGuid, copy.index))).forEach(visit);
  else for (const { slots } of state.processes.values()) slots.forEach(visit);
}

function instancesIn(state: State, filter: Filter): string[] {
  const found: string[] = [];
  visitSlots(state, filter, ({ ordinary, evacuating, suspect }) => {
    if (matches(ordinary, filter)) found.push(ordinary.bytes);
    if (matches(evacuating, filter)) found.push(evacuating.bytes);
    if (matches(suspect, filter)) found.push(suspect.bytes);
  });
  return found;
}

/** Each with only its matching copies. */
function slotsIn(state: State, filter: Filter): Slot[] {
  const found: Slot[] = [];
  visitSlots(state, filter, (slot) => {
    const kept = PRESENCES.filter((presence) => matches(slot[presence], filter));
    if (kept.length > 0) found.push(Object.fromEntries(kept.map((presence) => [presence, slot[presence]])));
  });
  return found;
}

export function instanceListRoutes(engine: Engine): Route[] {
  const groups = async (filter: Filter): Promise<List> =>
    listOf(await engine.read((state) => slotsIn(state, filter)), (slot) => groupBytes(groupOf(slot)));

  return [
    rpc('/v1/actual_lrps/list', { request: 'ActualLRPsRequest', shows: 'ActualLRP' }, (filter) =>
      engine.read((state) => instancesIn(state, filter)),
    ),
    rpc(
      '/v1/actual_lrps/list_by_process_guids',
      { request: 'ActualLRPsByProcessGuidsRequest', shows: 'ActualLRP' },
      ({ processGuids }) =>
        engine.read((state) => {
          if (processGuids.length === 0) return instancesIn(state, {});
          return [...new Set(processGuids)].flatMap((processGuid) =>
            processGuid ? instancesIn(state, { processGuid }) : [],
          );
        }),
    ),
    rpc('/v1/actual_lrp_groups/list', { request: 'ActualLRPGroupsRequest', shows: 'ActualLRPGroup' }, groups),
    rpc(
      '/v1/actual_lrp_groups/list_by_process_guid',
      { request: 'ActualLRPGroupsByProcessGuidRequest', shows: 'ActualLRPGroup' },
      groups,
    ),
    rpc(
      '/v1/actual_lrp_groups/get_by_process_guid_and_index',
      { request: 'ActualLRPGroupByProcessGuidAndIndexRequest', shows: 'ActualLRPGroup' },
      async (filter) => {
        const [slot] = await engine.read((state) => slotsIn(state, filter));
        if (!slot) throw standardError('ResourceNotFound');
        return field(2, groupBytes(groupOf(slot)));
      },
    ),
  ];
}
