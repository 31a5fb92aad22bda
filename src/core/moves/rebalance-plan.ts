import * as z from 'zod';
import { isWanted } from '../lrps/instances.js';
import { Auction } from '../placement/auction.js';
import type { Bidder } from '../placement/bidder.js';
import { isCompatible } from '../placement/filters.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { forbidsOverlap } from './move.js';

/** A plan is bounded in moves and in pairs of instance and cell looked at. Another run goes on from there. */
const MAX_MOVES = 500;
const MAX_LOOKS = 200_000;

export const plannedMove = z.object({ processGuid: z.string(), index: z.int(), from: z.string(), to: z.string() });
export type Move = Readonly<z.infer<typeof plannedMove>>;

export function isMovable(state: State, copy: InstanceRecord): boolean {
  const { ordinary, evacuating } = state.slot(copy.processGuid, copy.index);
  if (state.desired.get(copy.processGuid)?.isPinned) return false;
  return copy === ordinary && !evacuating && copy.routable && !copy.hasVolumes && isWanted(state, copy);
}

/** What a move would gain: in the spread over zones, in that over cells, and in fullness. An earlier one decides. */
type Gain = readonly [zones: number, siblings: number, fullness: number];

const compare = (a: Gain, b: Gain): number => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
/** Above rounding errors, so that two equal cells do not trade. */
const WORTHWHILE: Gain = [0, 0, 1e-9];

function bestTarget(state: State, auction: Auction, source: Bidder, copy: InstanceRecord): Bidder | undefined {
  const { needs } = state.desired.get(copy.processGuid)!;
  const [demand, spread] = [auction.demandOf(needs), auction.spreadOf(copy.processGuid)];
  let [best, bestGain]: [Bidder | undefined, Gain] = [undefined, WORTHWHILE];
  for (const target of auction.bidders) {
    if (target === source) continue;
    const [from, to] = [source.cell, target.cell];
    const gain: Gain = [
      from.zone === to.zone ? 0 : spread.inZone(from.zone) - spread.inZone(to.zone) - 1,
      spread.onCell(from.id) - spread.onCell(to.id) - 1,
      source.fullness() - target.fullness(needs.reservation),
    ];
    if (compare(gain, bestGain) <= 0 || target.isReluctant(needs)) continue;
    if (isCompatible(target, demand) && target.hasRoomFor(needs.reservation)) [best, bestGain] = [target, gain];
  }
  return best;
}

/** Moves, from the fullest cells first, each of which spreads an LRP better or evens out two cells. */
export function planRebalance(state: State): Move[] {
  const auction = new Auction(state);
  const moves: Move[] = [];
  let looks = 0;
  for (const source of auction.bidders
    .filter(({ draining }) => !draining)
    .sort((a, b) => b.fullness() - a.fullness())) {
    for (const copy of state.ledger(source.cell.id).instances) {
      if (moves.length >= MAX_MOVES || (looks += auction.bidders.length) > MAX_LOOKS) return moves;
      const target = isMovable(state, copy) ? bestTarget(state, auction, source, copy) : undefined;
      if (!target || forbidsOverlap(state, copy)) continue;
      const { processGuid, index } = copy;
      const { reservation } = state.desired.get(processGuid)!.needs;
      source.release(reservation);
      target.win(reservation, 'instance');
      auction.spreadOf(processGuid).add(source.cell, -1);
      auction.spreadOf(processGuid).add(target.cell, 1);
      moves.push({ processGuid, index, from: source.cell.id, to: target.cell.id });
    }
  }
  return moves;
}
