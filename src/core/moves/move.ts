// A move keeps the original serving, as an evacuating copy, until its replacement is routable.
import { ActualLRP_Presence, DesiredLRP_UpdateStrategy } from '../../model/schemas.js';
import type { Context, Decision } from '../decision.js';
import { changeSlot, replacementFor } from '../lrps/instances.js';
import { withPresence } from '../lrps/transitions.js';
import type { InstanceNotes, InstanceRecord, Slot } from '../state/records.js';
import type { State } from '../state/state.js';

/** Its LRP has asked never to have two copies of one index. */
export function forbidsOverlap(state: State, { processGuid }: InstanceRecord): boolean {
  return state.desired.get(processGuid)?.message.updateStrategy === DesiredLRP_UpdateStrategy.RECREATE;
}

/** The slot once its running instance, which is wanted, has begun to move. */
export function beginningMove(
  state: State,
  original: InstanceRecord,
  { moving, cause }: Required<Pick<InstanceNotes, 'moving' | 'cause'>>,
  context: Context,
): Slot {
  return {
    ordinary: replacementFor(state, original, context, cause),
    evacuating: withPresence(original, ActualLRP_Presence.EVACUATING, moving),
  };
}

/** Drops the replacement, and makes the original the instance again. */
export function callOffMove(state: State, original: InstanceRecord): Decision {
  return changeSlot(state, original, { ordinary: withPresence(original, ActualLRP_Presence.ORDINARY) });
}
