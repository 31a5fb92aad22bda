// The BBS's evacuation calls, by Diego's rules. Those that answer a boolean say whether the caller keeps its container.
import { ActualLRP_Presence, DesiredLRP_UpdateStrategy } from '../../model/schemas.js';
import { accept, answering, type Context, type Decision } from '../decision.js';
import { ALREADY_EXISTS, NOT_FOUND } from '../refusals.js';
import { packMessage } from '../state/bytes.js';
import type { DesiredRecord, InstanceRecord, Slot } from '../state/records.js';
import type { State } from '../state/state.js';
import { SECOND_NS } from '../time.js';
import { changeSlot, refuseLongNames } from './instances.js';
import {
  copyHeldBy,
  crashed,
  type Holder,
  isHeldBy,
  type LrpKey,
  newRunning,
  notesFor,
  type Running,
  runningOf,
  type SlotKey,
  started,
  unclaimed,
  without,
} from './transitions.js';

export function removeEvacuating(state: State, key: SlotKey, holder: Holder): Decision {
  const slot = state.slot(key.processGuid, key.index);
  const copy = copyHeldBy(slot, holder);
  return copy && copy === slot.evacuating ? changeSlot(state, key, without(slot, copy)) : NOT_FOUND;
}

/** Deletes the holder's copy, or if that is the ordinary one, replaces it by what `successor` gives. */
function giveUp(
  state: State,
  key: SlotKey,
  holder: Holder,
  successor: (ordinary: InstanceRecord) => InstanceRecord | undefined,
): Decision {
  const slot = state.slot(key.processGuid, key.index);
  const copy = copyHeldBy(slot, holder);
  if (!copy) return NOT_FOUND;
  return changeSlot(state, key, copy === slot.ordinary ? { ...slot, ordinary: successor(copy) } : without(slot, copy));
}

export function evacuateClaimed(state: State, key: SlotKey, holder: Holder, context: Context): Decision {
  return giveUp(state, key, holder, (ordinary) => unclaimed(ordinary, context));
}

export function evacuateStopped(state: State, key: SlotKey, holder: Holder): Decision {
  return giveUp(state, key, holder, () => undefined);
}

export function evacuateCrashed(
  state: State,
  key: SlotKey,
  holder: Holder,
  reason: string,
  context: Context,
): Decision {
  return giveUp(state, key, holder, (ordinary) => crashed(ordinary, reason, context));
}

export interface Evacuation {
  readonly key: LrpKey;
  readonly holder: Holder;
  readonly running: Running;
  /** Seconds until the evacuating copy expires; 0 for never. */
  readonly ttl: bigint;
}

export function evacuateRunning(state: State, evacuation: Evacuation, context: Context): Decision<boolean> {
  const { key, holder } = evacuation;
  const slot = state.slot(key.processGuid, key.index);
  const { ordinary, evacuating } = slot;
  const own = copyHeldBy(slot, holder);
  const desired = state.desired.get(key.processGuid);

  const replaced = ordinary !== own && (ordinary?.state === 'RUNNING' || ordinary?.state === 'CRASHED');
  if (!ordinary || !desired || replaced) {
    return answering(false, own && own === evacuating ? changeSlot(state, key, without(slot, own)) : accept());
  }
  if (desired.message.updateStrategy === DesiredLRP_UpdateStrategy.RECREATE) {
    return recreate(state, desired, slot, own, context);
  }
  if (!own || own === evacuating) {
    if (evacuating && evacuating !== own) return answering(false, accept());
    const after = { ...slot, evacuating: evacuatingCopy(state, evacuation, context) };
    return answering(true, refuseLongNames(key, holder, evacuation.running) ?? changeSlot(state, key, after));
  }
  if (evacuating && isHeldBy(evacuating, holder)) return ALREADY_EXISTS;
  const copy = evacuatingCopy(state, { ...evacuation, key: own, running: runningOf(own) }, context);
  const rest = own === ordinary ? { ...slot, ordinary: unclaimed(own, context) } : without(slot, own);
  return answering(true, changeSlot(state, key, { ...rest, evacuating: copy }));
}

function evacuatingCopy(state: State, { key, holder, running, ttl }: Evacuation, context: Context): InstanceRecord {
  const { evacuating } = state.slot(key.processGuid, key.index);
  if (!evacuating) {
    const expiresAtNs = ttl > 0n ? String(context.nowNs + ttl * SECOND_NS) : undefined;
    const notes = { ...notesFor(state, key, holder), expiresAtNs };
    return newRunning(key, holder, { ...running, presence: ActualLRP_Presence.EVACUATING, notes }, context);
  }
  const known = runningOf(evacuating);
  const netInfoOf = ({ netInfo }: Running): string => packMessage('ActualLRPNetInfo', netInfo);
  if (isHeldBy(evacuating, holder) && netInfoOf(known) === netInfoOf(running)) return evacuating;
  const { routable, availabilityZone } = known;
  return started(state, evacuating, holder, { ...running, routable, availabilityZone }, context);
}

/** Without overlap: an instance goes only while all its siblings run. */
function recreate(
  state: State,
  desired: DesiredRecord,
  slot: Slot,
  own: InstanceRecord | undefined,
  context: Context,
): Decision<boolean> {
  if (!own) return answering(false, accept());
  if (own !== slot.ordinary) return answering(false, changeSlot(state, own, without(slot, own)));
  if (state.process(desired.processGuid).tally.RUNNING < desired.instances) return answering(true, accept());
  return answering(false, changeSlot(state, own, { ...slot, ordinary: unclaimed(own, context) }));
}
