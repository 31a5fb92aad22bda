// What each step of an instance's life makes of its record. Whether the step is allowed is for the decisions to say.
import { nextTag } from '../../model/actual-lrps.js';
import { create } from '../../model/messages.js';
import { CRASH_RESET_NS, shouldRestartImmediately } from '../../model/restart.js';
import {
  type ActualLRP,
  type ActualLRP_Presence,
  type ActualLRPInstanceKey,
  type ActualLRPNetInfo,
} from '../../model/schemas.js';
import type { Context, SlotChange } from '../decision.js';
import { shortReason } from '../limits.js';
import type { Reservation } from '../state/needs.js';
import { type InstanceNotes, InstanceRecord, type Slot } from '../state/records.js';
import type { State } from '../state/state.js';

export interface SlotKey {
  readonly processGuid: string;
  readonly index: number;
}

export interface LrpKey extends SlotKey {
  readonly domain: string;
}

/** Who runs an instance. */
export interface Holder {
  readonly instanceGuid: string;
  readonly cellId: string;
}

/** What the holder of a running instance says about it. */
export interface Running {
  readonly netInfo: ActualLRPNetInfo;
  readonly internalRoutes: ActualLRP['actualLrpInternalRoutes'];
  readonly metricTags: Record<string, string>;
  readonly routable: boolean;
  readonly availabilityZone: string;
}

const BLANK = create('ActualLRP');
/** Instances whose notes hold only the same reservation share one object. */
const plainNotes = new WeakMap<Reservation, InstanceNotes>();
const NO_HOLDER = { actualLrpInstanceKey: undefined, actualLrpNetInfo: undefined };

export function isHeldBy(copy: InstanceRecord | undefined, { instanceGuid, cellId }: Holder): boolean {
  return copy !== undefined && copy.instanceGuid === instanceGuid && copy.cellId === cellId;
}

export function copyHeldBy(slot: Slot, holder: Holder): InstanceRecord | undefined {
  if (isHeldBy(slot.ordinary, holder)) return slot.ordinary;
  if (isHeldBy(slot.evacuating, holder)) return slot.evacuating;
  return isHeldBy(slot.suspect, holder) ? slot.suspect : undefined;
}

export function without(slot: Slot, copy: InstanceRecord): Slot {
  const keep = (other: InstanceRecord | undefined): InstanceRecord | undefined => (other === copy ? undefined : other);
  return { ordinary: keep(slot.ordinary), evacuating: keep(slot.evacuating), suspect: keep(slot.suspect) };
}

export function slotChange(state: State, { processGuid, index }: SlotKey, after: Slot): SlotChange {
  return { kind: 'slot', processGuid, index, before: state.slot(processGuid, index), after };
}

function fresh({ processGuid, index, domain }: LrpKey, context: Context): ActualLRP {
  const actual = { ...BLANK };
  actual.actualLrpKey = { $typeName: 'skep.bbs.ActualLRPKey', processGuid, index, domain };
  actual.since = context.nowNs;
  actual.modificationTag = { $typeName: 'skep.bbs.ModificationTag', epoch: context.newGuid(), index: 0 };
  return actual;
}

function revised(
  copy: InstanceRecord,
  fields: Partial<ActualLRP>,
  notes: InstanceNotes | undefined,
  { nowNs }: Context,
): InstanceRecord {
  const actual = copy.message;
  actual.modificationTag = nextTag(actual.modificationTag);
  actual.since = nowNs;
  return new InstanceRecord(Object.assign(actual, fields), notes);
}

function instanceKeyOf({ instanceGuid, cellId }: Holder): ActualLRPInstanceKey {
  return { $typeName: 'skep.bbs.ActualLRPInstanceKey', instanceGuid, cellId };
}

function runningFields(holder: Holder, running: Running): Partial<ActualLRP> {
  return {
    actualLrpInstanceKey: instanceKeyOf(holder),
    state: 'RUNNING',
    placementError: '',
    actualLrpNetInfo: running.netInfo,
    actualLrpInternalRoutes: running.internalRoutes,
    metricTags: running.metricTags,
    routable: running.routable,
    availabilityZone: running.availabilityZone,
  };
}

/** The notes of a copy that this holder takes or keeps. */
export function notesFor(state: State, key: SlotKey, holder: Holder, cause?: string): InstanceNotes | undefined {
  const held = copyHeldBy(state.slot(key.processGuid, key.index), holder);
  if (held) return held.notes;
  const reservation = state.desired.get(key.processGuid)?.needs.reservation;
  if (cause) return { reservation, cause };
  if (reservation && !plainNotes.has(reservation)) plainNotes.set(reservation, { reservation });
  return reservation && plainNotes.get(reservation);
}

/** A copy that came before its LRP was desired is of unknown size until then. Volumes are held only by placement. */
export function sized(copy: InstanceRecord, reservation: Reservation): InstanceRecord {
  if (copy.cellId === '' || copy.notes?.reservation || reservation.volumes) return copy;
  return new InstanceRecord(copy.message, { ...copy.notes, reservation }, copy.bytes);
}

export function newUnclaimed(key: LrpKey, context: Context, cause?: string): InstanceRecord {
  return new InstanceRecord(
    Object.assign(fresh(key, context), { state: 'UNCLAIMED', routable: false }),
    cause ? { cause } : undefined,
  );
}

export function newRunning(
  key: LrpKey,
  holder: Holder,
  running: Running & { presence: ActualLRP_Presence; notes: InstanceNotes | undefined },
  context: Context,
): InstanceRecord {
  const { presence, notes } = running;
  return new InstanceRecord({ ...fresh(key, context), ...runningFields(holder, running), presence }, notes);
}

export function claimed(state: State, copy: InstanceRecord, holder: Holder, context: Context): InstanceRecord {
  const fields = {
    actualLrpInstanceKey: instanceKeyOf(holder),
    actualLrpNetInfo: undefined,
    state: 'CLAIMED',
    placementError: '',
  };
  return revised(copy, fields, notesFor(state, copy, holder, copy.notes?.cause), context);
}

/** The copy itself if it already says all this. */
export function started(
  state: State,
  copy: InstanceRecord,
  holder: Holder,
  running: Running,
  context: Context,
): InstanceRecord {
  const fields = runningFields(holder, running);
  if (copy.state === 'RUNNING' && new InstanceRecord({ ...copy.message, ...fields }, undefined).bytes === copy.bytes) {
    return copy;
  }
  return revised(copy, fields, notesFor(state, copy, holder, copy.notes?.cause), context);
}

export function unclaimed(copy: InstanceRecord, context: Context, cause?: string): InstanceRecord {
  return revised(copy, { ...NO_HOLDER, state: 'UNCLAIMED' }, cause ? { cause } : undefined, context);
}

export function crashed(copy: InstanceRecord, reason: string, context: Context): InstanceRecord {
  const ranLong = copy.state === 'RUNNING' && context.nowNs - copy.sinceNs > CRASH_RESET_NS;
  const crashCount = ranLong ? 1 : copy.crashCount + 1;
  const state = shouldRestartImmediately(crashCount) ? 'UNCLAIMED' : 'CRASHED';
  return revised(copy, { ...NO_HOLDER, state, crashCount, crashReason: shortReason(reason) }, undefined, context);
}

export function unplaced(copy: InstanceRecord, placementError: string, context: Context): InstanceRecord {
  return revised(copy, { placementError: shortReason(placementError) }, copy.notes, context);
}

export function withPresence(
  copy: InstanceRecord,
  presence: ActualLRP_Presence,
  moving?: InstanceNotes['moving'],
): InstanceRecord {
  return new InstanceRecord({ ...copy.message, presence }, { ...copy.notes, moving });
}

function unroutable(copy: InstanceRecord, context: Context, notes: InstanceNotes): InstanceRecord {
  if (copy.routable) return revised(copy, { routable: false, since: copy.sinceNs }, notes, context);
  return new InstanceRecord(copy.message, notes, copy.bytes);
}

/** Marked for its cell to stop. One that took traffic takes no more from then on. */
export function stopping(copy: InstanceRecord, context: Context): InstanceRecord {
  return copy.stopping ? copy : unroutable(copy, context, { ...copy.notes, stopping: true });
}

/** What a running copy's record says now. */
export function runningOf(copy: InstanceRecord): Running {
  const { actualLrpNetInfo, actualLrpInternalRoutes, metricTags, routable, availabilityZone } = copy.message;
  const netInfo = actualLrpNetInfo ?? create('ActualLRPNetInfo');
  return { netInfo, internalRoutes: actualLrpInternalRoutes, metricTags, routable: routable ?? true, availabilityZone };
}
