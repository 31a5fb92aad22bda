import { cells, isReachable } from '../cells/cells.js';
import { Heap } from '../heap.js';
import type { Needs } from '../state/needs.js';
import type { DesiredRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { Bidder } from './bidder.js';
import { FILTERS } from './filters.js';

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

/** How many instances of one LRP each cell and each zone has. */
interface Spread {
  readonly cells: Map<string, number>;
  readonly zones: Map<string, number>;
}

type Score = (bidder: Bidder) => number;

const increment = (counts: Map<string, number>, key: string): unknown => counts.set(key, (counts.get(key) ?? 0) + 1);

/**
 * Finds cells for a batch of work, and changes nothing. Cells are scanned once for each kind of work in the batch and
 * then kept in heaps. Scores only rise during an auction, so an outdated entry is simply put back when it comes up.
 */
export class Auction {
  readonly #bidders: Bidder[] = [];
  readonly #heaps = new Map<string, Map<string, Heap<Bid>>>();
  readonly #spreads = new Map<string, Spread>();
  readonly #errors = new Map<string, string>();

  constructor(private readonly state: State) {
    for (const [id, { description }] of cells.all(state)) {
      if (isReachable(state, id)) this.#bidders.push(new Bidder(description, state.ledger(id)));
    }
  }

  placeTask(needs: Needs): Placement {
    const score: Score = (bidder) => bidder.load(needs.reservation) + SIBLING_WEIGHT * bidder.tasks;
    const heaps = this.#heapsFor(`task ${needs.key}`, needs, score);
    const winner = bestIn([...heaps.values()], needs, score, () => 0);
    winner?.win(needs.reservation, 'task');
    return winner ? { cellId: winner.cell.id } : { error: this.#explain(needs) };
  }

  placeInstance({ processGuid, instances, needs }: DesiredRecord): Placement {
    const spread = this.#spreadOf(processGuid);
    const load: Score = (bidder) => bidder.load(needs.reservation);
    const siblings: Score = (bidder) => SIBLING_WEIGHT * (spread.cells.get(bidder.cell.id) ?? 0);
    const many = instances > FEW_INSTANCES;
    const score: Score = many ? (bidder) => load(bidder) + siblings(bidder) : load;
    const heaps = this.#heapsFor(many ? `process ${processGuid}` : `instance ${needs.key}`, needs, score);

    const crowding = (zone: string): number => spread.zones.get(zone) ?? 0;
    for (const level of [...new Set([...heaps.keys()].map(crowding))].sort((a, b) => a - b)) {
      const zones = [...heaps].filter(([zone]) => crowding(zone) === level).map(([, heap]) => heap);
      const winner = bestIn(zones, needs, score, many ? () => 0 : siblings);
      if (!winner) continue;
      winner.win(needs.reservation, 'instance');
      increment(spread.cells, winner.cell.id);
      increment(spread.zones, winner.cell.zone);
      return { cellId: winner.cell.id };
    }
    return { error: this.#explain(needs) };
  }

  /** Why such work fits nowhere, or `undefined` if it does fit. */
  obstacleTo(needs: Needs): string | undefined {
    const fits = this.#compatible(needs).some((bidder) => bidder.lacks(needs.reservation).length === 0);
    return fits ? undefined : this.#explain(needs);
  }

  #compatible(needs: Needs): Bidder[] {
    return this.#bidders.filter(({ cell }) => FILTERS.every((filter) => filter.passes(cell, needs)));
  }

  /** A heap for each zone. */
  #heapsFor(kind: string, needs: Needs, score: Score): Map<string, Heap<Bid>> {
    let heaps = this.#heaps.get(kind);
    if (heaps) return heaps;
    this.#heaps.set(kind, (heaps = new Map()));
    for (const bidder of this.#compatible(needs)) {
      const { zone } = bidder.cell;
      if (!heaps.has(zone)) heaps.set(zone, new Heap((bid) => bid.score));
      heaps.get(zone)!.push({ bidder, score: score(bidder) });
    }
    return heaps;
  }

  #spreadOf(processGuid: string): Spread {
    let spread = this.#spreads.get(processGuid);
    if (spread) return spread;
    this.#spreads.set(processGuid, (spread = { cells: new Map(), zones: new Map() }));
    for (const { ordinary } of this.state.process(processGuid).slots.values()) {
      const cell = ordinary?.cellId ? cells.get(this.state, ordinary.cellId) : undefined;
      if (!cell) continue;
      increment(spread.cells, cell.description.id);
      increment(spread.zones, cell.description.zone);
    }
    return spread;
  }

  #explain(needs: Needs): string {
    if (!this.#errors.has(needs.key)) this.#errors.set(needs.key, this.#findCause(needs));
    return this.#errors.get(needs.key)!;
  }

  #findCause(needs: Needs): string {
    let candidates = this.#bidders;
    if (candidates.length === 0) return NO_CELL;
    for (const filter of FILTERS) {
      candidates = candidates.filter(({ cell }) => filter.passes(cell, needs));
      if (candidates.length === 0) return this.#awaitsCell(needs) ? NO_CELL : filter.error(needs);
    }
    const lacking = candidates.map((bidder) => bidder.lacks(needs.reservation));
    const lackedByAll = lacking[0]!.filter((resource) => lacking.every((list) => list.includes(resource)));
    return lackedByAll.length > 0 ? `insufficient resources: ${lackedByAll.join(', ')}` : 'insufficient resources';
  }

  /** Whether a cell that would do is only away for now. */
  #awaitsCell(needs: Needs): boolean {
    return [...cells.all(this.state).values()].some(
      ({ description, status }) => status !== 'lost' && FILTERS.every((filter) => filter.passes(description, needs)),
    );
  }
}

/** The cell with room whose score, which orders the heaps, and penalty are lowest together. */
function bestIn(heaps: Heap<Bid>[], needs: Needs, score: Score, penalty: Score): Bidder | undefined {
  let best: Bid | undefined;
  for (const heap of heaps) {
    const looked: Bid[] = [];
    while (heap.size > 0 && (!best || heap.peek()!.score < best.score)) {
      const bid = heap.pop()!;
      const { bidder } = bid;
      if (bidder.lacks(needs.reservation).length > 0) continue;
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
