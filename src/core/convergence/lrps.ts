import { ActualLRP_Presence } from '../../model/schemas.js';
import { isMissing } from '../cells/cells.js';
import { type Context, type Decide, type Decision, together } from '../decision.js';
import { isFresh } from '../domains.js';
import { changeSlot, isGivenUp, isWanted, replacementFor, retired } from '../lrps/instances.js';
import { type SlotKey, unclaimed, withPresence } from '../lrps/transitions.js';
import { repOf } from '../reps/reps.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { isRestartDue } from './back-off.js';

/** Looking at a slot that is in order costs far less than changing one. */
const SLOTS_IN_A_SLICE = 5000;
const CHANGES_IN_A_SLICE = 500;

/** Brings one index in line with its desired LRP and with the cells that there are. */
export function convergeSlot(state: State, key: SlotKey, context: Context): Decision {
  const { nowNs } = context;
  const slot = state.slot(key.processGuid, key.index);
  const wanted = isWanted(state, key);
  // Without a fresh domain, a missing desired LRP may only mean that its owner has not told us yet.
  const isExtra = (copy: InstanceRecord): boolean => !wanted && isFresh(state, copy.domain, nowNs);

  let { ordinary, evacuating, suspect } = slot;
  if (evacuating && (isMissing(state, evacuating.cellId) || hasExpired(evacuating, nowNs))) evacuating = undefined;
  if (evacuating && isExtra(evacuating)) evacuating = retired(state, evacuating, context);
  if (suspect && (isExtra(suspect) || (ordinary?.state === 'RUNNING' && !isMissing(state, ordinary.cellId))))
    suspect = undefined;
  // skep's own cells say what they still have when they return. A rep removes the record if it has not.
  if (suspect && repOf(state, suspect.cellId))
    [ordinary, suspect] = [withPresence(suspect, ActualLRP_Presence.ORDINARY), undefined];

  if (ordinary && isExtra(ordinary)) {
    ordinary = retired(state, ordinary, context);
  } else if (ordinary?.cellId && isGivenUp(state, ordinary)) {
    const cause = `its cell ${ordinary.cellId} was lost`;
    if (ordinary.stopping) ordinary = undefined;
    else if (wanted && suspect) ordinary = unclaimed(ordinary, context, cause);
    else if (wanted)
      [suspect, ordinary] = [
        withPresence(ordinary, ActualLRP_Presence.SUSPECT),
        replacementFor(state, key, context, cause),
      ];
  } else if (ordinary?.state === 'CRASHED' && wanted && isRestartDue(state, ordinary, nowNs)) {
    ordinary = unclaimed(ordinary, context);
  }
  return changeSlot(state, key, { ordinary: ordinary ?? replacementFor(state, key, context), evacuating, suspect });
}

function hasExpired({ notes }: InstanceRecord, nowNs: bigint): boolean {
  return notes?.expiresAtNs !== undefined && BigInt(notes.expiresAtNs) <= nowNs;
}

function* everySlot(state: State): Generator<SlotKey> {
  for (const processGuid of new Set([...state.desired.keys(), ...state.processes.keys()])) {
    const instances = state.desired.get(processGuid)?.instances ?? 0;
    const beyond = [...state.process(processGuid).slots.keys()].filter((index) => index >= instances);
    for (let index = 0; index < instances; index++) yield { processGuid, index };
    for (const index of beyond) yield { processGuid, index };
  }
}

function convergeSome(keys: Iterator<SlotKey>): Decide {
  return (state, context) => {
    const decisions: Decision[] = [];
    for (let seen = 0; seen < SLOTS_IN_A_SLICE && decisions.length < CHANGES_IN_A_SLICE; seen++) {
      const key = keys.next();
      if (key.done) return together(decisions);
      const decision = convergeSlot(state, key.value, context);
      if (decision.ok && decision.changes.length > 0) decisions.push(decision);
    }
    return { ...together(decisions), next: convergeSome(keys) };
  };
}

/** One pass over every index that is desired or has an instance. */
export const convergeLrps: Decide = (state, context) => convergeSome(everySlot(state))(state, context);
