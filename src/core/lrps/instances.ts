import { ActualLRP_Presence } from '../../model/schemas.js';
import { cells, isMissing } from '../cells/cells.js';
import { accept, type Context, type Decision, type SlotChange } from '../decision.js';
import { refuseLong } from '../limits.js';
import { CANNOT_CLAIM, CANNOT_CRASH, CANNOT_FAIL, CANNOT_START, NOT_FOUND } from '../refusals.js';
import type { InstanceRecord, Slot } from '../state/records.js';
import type { State } from '../state/state.js';
import {
  claimed,
  crashed,
  type Holder,
  isHeldBy,
  type LrpKey,
  newRunning,
  newUnclaimed,
  notesFor,
  type Running,
  slotChange,
  type SlotKey,
  started,
  stopping,
  unplaced,
  without,
} from './transitions.js';

export function changeSlot(state: State, key: SlotKey, after: Slot): Decision {
  const change = slotChange(state, key, after);
  const { before } = change;
  const same = before.ordinary === after.ordinary && before.evacuating === after.evacuating;
  return accept(same && before.suspect === after.suspect ? [] : [change]);
}

export function isWanted(state: State, { processGuid, index }: SlotKey): boolean {
  return state.desired.get(processGuid)?.wants(index) ?? false;
}

/** A new unclaimed instance for this index, if it is wanted. */
export function replacementFor(
  state: State,
  key: SlotKey,
  context: Context,
  cause?: string,
): InstanceRecord | undefined {
  if (!isWanted(state, key)) return undefined;
  const { processGuid, domain } = state.desired.get(key.processGuid)!;
  return newUnclaimed({ processGuid, index: key.index, domain }, context, cause);
}

export function claimInstance(state: State, key: SlotKey, holder: Holder, context: Context): Decision {
  const slot = state.slot(key.processGuid, key.index);
  const { ordinary } = slot;
  if (isHeldBy(slot.suspect, holder)) return accept();
  if (!ordinary) return NOT_FOUND;
  if (ordinary.state !== 'UNCLAIMED' && !isHeldBy(ordinary, holder)) {
    return CANNOT_CLAIM;
  }
  if (ordinary.state === 'CLAIMED') return accept();
  return (
    refuseLong({ instance_guid: holder.instanceGuid, cell_id: holder.cellId }) ??
    changeSlot(state, key, { ...slot, ordinary: claimed(state, ordinary, holder, context) })
  );
}

/** A running instance needs no stand-in, so this also deletes the evacuating and suspect copies. */
export function startInstance(state: State, key: LrpKey, holder: Holder, running: Running, context: Context): Decision {
  const slot = state.slot(key.processGuid, key.index);
  const { ordinary } = slot;
  if (isHeldBy(slot.suspect, holder)) return accept();
  const takenByAnother = ordinary?.state === 'RUNNING' && !isHeldBy(ordinary, holder);
  if (ordinary && (takenByAnother || ordinary.state === 'CRASHED' || ordinary.domain !== key.domain)) {
    return CANNOT_START;
  }
  const tooLong = refuseLongNames(key, holder, running);
  if (tooLong) return tooLong;
  if (ordinary) return changeSlot(state, key, { ordinary: started(state, ordinary, holder, running, context) });
  const details = { ...running, presence: ActualLRP_Presence.ORDINARY, notes: notesFor(state, key, holder) };
  return changeSlot(state, key, { ordinary: newRunning(key, holder, details, context) });
}

export function refuseLongNames(key: LrpKey, holder: Holder, running: Running): Decision | undefined {
  return refuseLong({
    process_guid: key.processGuid,
    domain: key.domain,
    instance_guid: holder.instanceGuid,
    cell_id: holder.cellId,
    availability_zone: running.availabilityZone,
  });
}

export function crashInstance(
  state: State,
  key: SlotKey,
  holder: Holder,
  { reason, ...crash }: { reason: string } & SlotChange['crash'],
  context: Context,
): Decision {
  const slot = state.slot(key.processGuid, key.index);
  const { ordinary } = slot;
  if (isHeldBy(slot.suspect, holder)) return changeSlot(state, key, { ...slot, suspect: undefined });
  if (!ordinary) return NOT_FOUND;
  if (!isHeldBy(ordinary, holder)) return CANNOT_CRASH;
  return accept([{ ...slotChange(state, key, { ...slot, ordinary: crashed(ordinary, reason, context) }), crash }]);
}

/** Records why an instance could not be placed. */
export function failInstance(state: State, key: SlotKey, placementError: string, context: Context): Decision {
  const slot = state.slot(key.processGuid, key.index);
  if (!slot.ordinary) return accept();
  if (slot.ordinary.state !== 'UNCLAIMED') return CANNOT_FAIL;
  return changeSlot(state, key, { ...slot, ordinary: unplaced(slot.ordinary, placementError, context) });
}

export function removeInstance(state: State, key: SlotKey, holder: Holder | undefined): Decision {
  const slot = state.slot(key.processGuid, key.index);
  if (!slot.ordinary || (holder && !isHeldBy(slot.ordinary, holder))) return NOT_FOUND;
  return changeSlot(state, key, without(slot, slot.ordinary));
}

/** Whether a copy counts as gone with its cell. One that holds volumes may be running still, so only `cells remove` ends it. */
export function isGivenUp(state: State, copy: InstanceRecord): boolean {
  return isMissing(state, copy.cellId) && !(copy.hasVolumes && cells.get(state, copy.cellId));
}

/** What is left of a copy that must go: nothing, unless a cell has yet to stop it. */
export function retired(state: State, copy: InstanceRecord, context: Context): InstanceRecord | undefined {
  return copy.cellId === '' || isGivenUp(state, copy) ? undefined : stopping(copy, context);
}

/** Ends an instance. If its index is still wanted, another takes its place afterwards. */
export function retireInstance(state: State, key: SlotKey, context: Context): Decision {
  const slot = state.slot(key.processGuid, key.index);
  if (!slot.ordinary) return NOT_FOUND;
  return changeSlot(state, key, { ...slot, ordinary: retired(state, slot.ordinary, context) });
}

/** Marks a copy for its cell to stop, whichever of its slot's copies it is. */
export function stopCopy(state: State, copy: InstanceRecord, context: Context): Decision {
  const slot = state.slot(copy.processGuid, copy.index);
  const presence = copy === slot.ordinary ? 'ordinary' : copy === slot.suspect ? 'suspect' : 'evacuating';
  return changeSlot(state, copy, { ...slot, [presence]: stopping(copy, context) });
}
