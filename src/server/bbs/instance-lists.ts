import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Bytes } from '../../core/state/bytes.js';
import type { InstanceRecord, Slot } from '../../core/state/records.js';
import type { State } from '../../core/state/state.js';
import { standardError } from '../../model/errors.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { type List, listOf, RECORDS_IN_A_TURN, rpc } from './rpc.js';
import { type Group, groupBytes, groupOf } from './views.js';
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

/** Slots in lots that later changes leave alone. */
type Snapshot = readonly (ReadonlyMap<number, Slot> | ReadonlySet<Slot>)[];

/** The slots that the narrowest index offers. They may hold copies that do not match. */
function snapshotFor(state: State, { cellId, processGuid, index }: Filter): Snapshot {
  if (processGuid && index !== undefined) return [new Set([state.slot(processGuid, index)])];
  if (processGuid) return [new Map(state.process(processGuid).slots)];
  if (!cellId) return state.snapshotOfSlots();
  return [new Set([...state.ledger(cellId).instances].map((copy) => state.slot(copy.processGuid, copy.index)))];
}

/** Others get their turn in between, so that a long list holds up nobody. */
async function visitSlots(snapshot: Snapshot, visit: (slot: Slot) => void): Promise<void> {
  let visited = 0;
  for (const slots of snapshot) {
    slots.forEach(visit);
    if ((visited += slots.size) < RECORDS_IN_A_TURN) continue;
    visited = 0;
    await yieldToOthers();
  }
}

async function instancesIn(snapshot: Snapshot, filter: Filter): Promise<Bytes[]> {
  const found: Bytes[] = [];
  await visitSlots(snapshot, ({ ordinary, evacuating, suspect }) => {
    if (matches(ordinary, filter)) found.push(ordinary.bytes);
    if (matches(evacuating, filter)) found.push(evacuating.bytes);
    if (matches(suspect, filter)) found.push(suspect.bytes);
  });
  return found;
}

/** Each of only its matching copies. */
async function groupsIn(snapshot: Snapshot, filter: Filter): Promise<Group[]> {
  const found: Group[] = [];
  const kept = (copy: InstanceRecord | undefined): InstanceRecord | undefined =>
    matches(copy, filter) ? copy : undefined;
  await visitSlots(snapshot, ({ ordinary, evacuating, suspect }) => {
    const group = groupOf({ ordinary: kept(ordinary), evacuating: kept(evacuating), suspect: kept(suspect) });
    if (group.instance ?? group.evacuating) found.push(group);
  });
  return found;
}

export function instanceListRoutes(engine: Engine): Route[] {
  const snapshot = (filter: Filter): Promise<Snapshot> => engine.read((state) => snapshotFor(state, filter));
  const instances = async (filter: Filter): Promise<List> => instancesIn(await snapshot(filter), filter);
  const groups = async (filter: Filter): Promise<List> =>
    listOf(await groupsIn(await snapshot(filter), filter), groupBytes);

  return [
    rpc('/v1/actual_lrps/list', { request: 'ActualLRPsRequest', shows: 'ActualLRP' }, instances),
    rpc(
      '/v1/actual_lrps/list_by_process_guids',
      { request: 'ActualLRPsByProcessGuidsRequest', shows: 'ActualLRP' },
      async ({ processGuids }) => {
        if (processGuids.length === 0) return instances({});
        const named = [...new Set(processGuids)].filter(Boolean);
        const slots = await engine.read((state) => named.flatMap((processGuid) => snapshotFor(state, { processGuid })));
        return instancesIn(slots, {});
      },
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
        const [group] = await groupsIn(await snapshot(filter), filter);
        if (!group) throw standardError('ResourceNotFound');
        return field(2, groupBytes(group));
      },
    ),
  ];
}
