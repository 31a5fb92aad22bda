import { cells, isReachable } from '../cells/cells.js';
import { Heap } from '../heap.js';
import type { Needs } from '../state/needs.js';
import type { DesiredRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { Bidder } from './bidder.js';
import { type Demand, FILTERS, isCompatible } from './filters.js';
import { Spread } from './spread.js';
import { lacksData, type VolumeHome, volumeHomes } from './volumes.js';

/** Outweighs any load, so that like work spreads first. */
const SIBLING_WEIGHT = 1000;
/** An LRP with more instances than this gets heaps of its own, ordered with its siblings counted. */
const FEW_INSTANCES = 16;
const NO_CELL = 'unable to communicate to compatible cells';

export type Placement = { readonly cellId: string } | { readonly error: string };

interface Bid {
  readonly bidder: Bidder;
  readonly score: number;
}

/** Cells that compete together. */
interface Pool {
  readonly zone: string;
  readonly reluctant: boolean;
  readonly heap: Heap<Bid>;
}

type Score = (bidder: Bidder) => number;
const noPenalty: Score = () => 0;

/**
 * Finds cells for a batch of work, and changes nothing. Cells are scanned once for each kind of work in the batch and
 * then kept in heaps. Scores only rise during an auction, so an outdated entry is simply put back when it comes up.
 */
export class Auction {
  readonly bidders: Bidder[] = [];
  /** The volumes that this auction has given their first cell. */
  readonly newHomes = new Map<string, VolumeHome>();
  readonly #pools = new Map<string, Pool[]>();
  readonly #spreads = new Map<string, Spread>();
  readonly #errors = new Map<string, string>();

  /** `asIfDrained` asks what would happen without that cell. */
  constructor(
    private readonly state: State,
    asIfDrained?: string,
  ) {
    for (const [id, cell] of cells.all(state)) if (isReachable(state, id)) this.bidders.push(new Bidder(state, cell));
    for (const bidder of this.bidders) bidder.draining ||= bidder.cell.id === asIfDrained;
  }

  placeTask(needs: Needs): Placement {
    const score: Score = (bidder) => bidder.bid(needs) + SIBLING_WEIGHT * bidder.tasks;
    const winner = bestIn(this.#poolsFor(`task ${needs.key}`, needs, score), needs, score, noPenalty);
    return winner ? this.#award(winner, needs, 'task') : { error: this.#explain(needs) };
  }

  placeInstance({
    processGuid,
    instances,
    needs,
  }: Pick<DesiredRecord, 'processGuid' | 'instances' | 'needs'>): Placement {
    const spread = this.spreadOf(processGuid);
    const siblings: Score = (bidder) => SIBLING_WEIGHT * spread.onCell(bidder.cell.id);
    const many = instances > FEW_INSTANCES;
    const score: Score = (bidder) => bidder.bid(needs) + (many ? siblings(bidder) : 0);
    const pools = this.#poolsFor(many ? `process ${processGuid}` : `instance ${needs.key}`, needs, score);

    // The emptiest zones come first, and cells that would rather not have it last.
    const rank = ({ zone, reluctant }: Pool): number =>
      spread.inZone(zone) + (reluctant ? Number.MAX_SAFE_INTEGER / 2 : 0);
    for (const level of [...new Set(pools.map(rank))].sort((a, b) => a - b)) {
      const winner = bestIn(
        pools.filter((pool) => rank(pool) === level),
        needs,
        score,
        many ? noPenalty : siblings,
      );
      if (!winner) continue;
      spread.add(winner.cell, 1);
      return this.#award(winner, needs, 'instance');
    }
    return { error: this.#explain(needs) };
  }

  /** Why such work fits nowhere, or `undefined` if it does fit. */
  obstacleTo(needs: Needs): string | undefined {
    const demand = this.demandOf(needs);
    const fits = this.bidders.some((bidder) => isCompatible(bidder, demand) && bidder.hasRoomFor(needs.reservation));
    return fits ? undefined : this.#explain(needs);
  }

  demandOf(needs: Needs): Demand {
    const homes = (needs.reservation.volumes ?? []).flatMap((id) => this.#homeOf(id) ?? []);
    return { ...needs, homes, missing: needs.reservation.volumes?.find((id) => lacksData(this.state, id)) };
  }

  spreadOf(processGuid: string): Spread {
    if (!this.#spreads.has(processGuid)) this.#spreads.set(processGuid, new Spread(this.state, processGuid));
    return this.#spreads.get(processGuid)!;
  }

  #homeOf(volumeId: string): VolumeHome | undefined {
    return this.newHomes.get(volumeId) ?? volumeHomes.get(this.state, volumeId);
  }

  #award(winner: Bidder, { reservation }: Needs, kind: 'instance' | 'task'): Placement {
    const { id: cellId, folderId } = winner.cell;
    winner.win(reservation, kind);
    for (const id of reservation.volumes ?? []) if (!this.#homeOf(id)) this.newHomes.set(id, { cellId, folderId });
    return { cellId };
  }

  #poolsFor(kind: string, needs: Needs, score: Score): Pool[] {
    const known = this.#pools.get(kind);
    // A volume may have got its home since the pools were made.
    if (known && !needs.reservation.volumes) return known;
    const demand = this.demandOf(needs);
    const pools = new Map<string, Pool>();
    for (const bidder of this.bidders) {
      if (!isCompatible(bidder, demand)) continue;
      const [zone, reluctant] = [bidder.cell.zone, bidder.isReluctant(needs)];
      const key = reluctant ? `-${zone}` : `+${zone}`;
      if (!pools.has(key)) pools.set(key, { zone, reluctant, heap: new Heap((bid) => bid.score) });
      pools.get(key)!.heap.push({ bidder, score: score(bidder) });
    }
    this.#pools.set(kind, [...pools.values()]);
    return this.#pools.get(kind)!;
  }

  #explain(needs: Needs): string {
    if (!this.#errors.has(needs.key)) this.#errors.set(needs.key, this.#findCause(this.demandOf(needs)));
    return this.#errors.get(needs.key)!;
  }

  #findCause(demand: Demand): string {
    let candidates = this.bidders;
    if (candidates.length === 0 && demand.homes.length === 0) return NO_CELL;
    for (const filter of FILTERS) {
      candidates = candidates.filter((bidder) => filter.passes(bidder, demand));
      if (candidates.length === 0) return this.#awaitsCell(demand) ? NO_CELL : filter.error(demand);
    }
    const lacking = candidates.map((bidder) => bidder.shortages(demand.reservation).map(({ resource }) => resource));
    const lackedByAll = lacking[0]!.filter((resource) => lacking.every((list) => list.includes(resource))).sort();
    if (lackedByAll.includes('volume')) return 'waiting for its volumes, which another instance holds';
    return lackedByAll.length > 0 ? `insufficient resources: ${lackedByAll.join(', ')}` : 'insufficient resources';
  }

  /** Whether a cell that would do is only away for now. */
  #awaitsCell(demand: Demand): boolean {
    const { state } = this;
    return [...cells.all(state)].some(
      ([id, cell]) =>
        cell.status !== 'lost' && !isReachable(state, id) && isCompatible(new Bidder(state, cell), demand),
    );
  }
}

/** The cell with room whose score, which orders the heaps, and penalty are lowest together. */
function bestIn(pools: readonly Pool[], needs: Needs, score: Score, penalty: Score): Bidder | undefined {
  let best: Bid | undefined;
  for (const { heap } of pools) {
    const looked: Bid[] = [];
    while (heap.size > 0 && (!best || heap.peek()!.score < best.score)) {
      const bid = heap.pop()!;
      const { bidder } = bid;
      if (!bidder.hasRoomFor(needs.reservation)) continue;
      const current = score(bidder);
      if (current !== bid.score) {
        heap.push({ bidder, score: current });
        continue;
      }
      looked.push(bid);
      const total = current + penalty(bidder);
      if (!best || total < best.score) best = { bidder, score: total };
    }
    for (const bid of looked) heap.push(bid);
  }
  return best?.bidder;
}
