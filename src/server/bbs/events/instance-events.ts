import type { SlotChange } from '../../../core/decision.js';
import { isHeldBy } from '../../../core/lrps/transitions.js';
import { pack } from '../../../core/state/bytes.js';
import { type InstanceRecord, type Presence, PRESENCES } from '../../../core/state/records.js';
import { encode, type MessageInit } from '../../../model/messages.js';
import type { ActualLRP } from '../../../model/schemas.js';
import { type Group, groupBytes, groupOf } from '../views.js';
import { field, textField } from '../wire.js';
import type { BbsEvent, Feed } from './event.js';

type Pair = [before: InstanceRecord | undefined, after: InstanceRecord | undefined];

/** Crashes go first, then whatever runs, so that a router learns of the new endpoint before it loses the old. */
type Ranked = BbsEvent & { readonly rank: number };
const CRASH_RANK = 0;
const rankOf = (arrived?: InstanceRecord): number => (arrived?.state === 'RUNNING' ? 1 : 2);
const inOrder = (events: Ranked[]): Ranked[] => events.sort((a, b) => a.rank - b.rank);

const MOVES: [from: Presence, to: Presence][] = [
  ['ordinary', 'evacuating'],
  ['ordinary', 'suspect'],
  ['suspect', 'evacuating'],
  ['suspect', 'ordinary'],
];

/** Which record became which: the one of the same presence, unless a container has taken on another presence. */
function pairsOf({ before, after }: SlotChange): Pair[] {
  const move = MOVES.find(([from, to]) => {
    const copy = before[from];
    return copy?.cellId && isHeldBy(after[to], copy) && !isHeldBy(before[to], copy) && !isHeldBy(after[from], copy);
  });
  if (!move) return PRESENCES.map((presence) => [before[presence], after[presence]]);
  const [from, to] = move;
  const other = PRESENCES.find((presence) => !move.includes(presence))!;
  // Diego tells of an evacuating copy that is overwritten only by the change that brings its successor.
  const displaced = to === 'evacuating' ? undefined : before[to];
  return [
    [displaced, undefined],
    [before[from], after[to]],
    [undefined, after[from]],
    [before[other], after[other]],
  ];
}

function crashedEvent(before: InstanceRecord, after: InstanceRecord): Ranked {
  const { actualLrpKey, crashCount, crashReason, since } = after.message;
  const actualLrpInstanceKey = { instanceGuid: before.instanceGuid, cellId: before.cellId };
  const message = pack(
    encode('ActualLRPCrashedEvent', { actualLrpKey, actualLrpInstanceKey, crashCount, crashReason, since }),
  );
  return { name: 'actual_lrp_crashed', message, cellIds: [before.cellId], rank: CRASH_RANK };
}

function infoOf(actual: ActualLRP): MessageInit<'ActualLRPInfo'> {
  const { actualLrpNetInfo, crashCount, crashReason, state, placementError, since, modificationTag } = actual;
  const { presence, routable, availabilityZone } = actual;
  return {
    actualLrpNetInfo,
    crashCount,
    crashReason,
    state,
    placementError,
    since,
    modificationTag,
    presence,
    routable,
    availabilityZone,
  };
}

function changedEvent(before: InstanceRecord, after: InstanceRecord, traceId: string): Ranked {
  const { instanceGuid, cellId } = after.cellId ? after : before;
  const now = after.message;
  const keys = { actualLrpKey: now.actualLrpKey, actualLrpInstanceKey: { instanceGuid, cellId } };
  const message = encode('ActualLRPInstanceChangedEvent', {
    ...keys,
    before: infoOf(before.message),
    after: infoOf(now),
    traceId,
  });
  return { name: 'actual_lrp_instance_changed', message: pack(message), cellIds: [cellId], rank: rankOf(after) };
}

function instanceEventsOf([before, after]: Pair, crashed: boolean, traceId: string): Ranked[] {
  if (before?.bytes === after?.bytes) return [];
  const whole = (verb: string, copy: InstanceRecord, rank: number): Ranked => ({
    name: `actual_lrp_instance_${verb}`,
    message: field(1, copy.bytes) + textField(2, traceId),
    cellIds: [copy.cellId],
    rank,
  });
  if (!before || !after) return [after ? whole('created', after, rankOf(after)) : whole('removed', before!, rankOf())];
  const crash = crashed || after.state === 'CRASHED' ? [crashedEvent(before, after)] : [];
  const beginsAgain = after.state === 'UNCLAIMED' && before.state !== 'UNCLAIMED';
  if (!beginsAgain) return [...crash, changedEvent(before, after, traceId)];
  return [...crash, whole('created', after, rankOf(after)), whole('removed', before, rankOf())];
}

export const instanceFeed: Feed = (change, traceId) => {
  if (change.kind !== 'slot') return [];
  return inOrder(pairsOf(change).flatMap((pair) => instanceEventsOf(pair, change.crash !== undefined, traceId)));
};

/** The cell that a filter sees in a group. */
function cellOf({ instance, evacuating }: Group): string {
  const settled = instance?.state === 'RUNNING' || instance?.state === 'CRASHED';
  return (settled || !evacuating ? instance : evacuating)!.cellId;
}

function groupEvent(verb: string, groups: Group[], rank: number): Ranked {
  const message = groups.map((group, at) => field(at + 1, groupBytes(group))).join('');
  return { name: `actual_lrp_${verb}`, message, cellIds: groups.map(cellOf), rank };
}

/** A client of 2016 takes `actual_lrp_crashed` for an error, and expects a group to hold only the side that changed. */
export function groupFeed(era: '2016' | 'current'): Feed {
  return (change) => {
    if (change.kind !== 'slot') return [];
    const groups = [groupOf(change.before), groupOf(change.after)] as const;
    const events = (['instance', 'evacuating'] as const).flatMap((side): Ranked[] => {
      const [before, after] = [groups[0][side], groups[1][side]];
      if (before?.bytes === after?.bytes) return [];
      const created = (): Ranked => groupEvent('created', [{ [side]: after }], rankOf(after));
      const removed = (): Ranked => groupEvent('removed', [{ [side]: before }], rankOf());
      if (!before || !after) return [after ? created() : removed()];
      const changedHands = before.cellId !== '' && after.cellId !== '' && !isHeldBy(after, before);
      if (changedHands) return side === 'evacuating' && era === 'current' ? [] : [created(), removed()];
      const crashed = era === 'current' && (change.crash !== undefined || after.state === 'CRASHED');
      const shown = crashed && change.crash ? [...groups] : [{ [side]: before }, { [side]: after }];
      return [...(crashed ? [crashedEvent(before, after)] : []), groupEvent('changed', shown, rankOf(after))];
    });
    return inOrder(events);
  };
}
