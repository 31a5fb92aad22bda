import * as z from 'zod';
import { cells, isReachable } from '../cells/cells.js';
import type { Controller } from '../controller.js';
import { accept, type Context, type Decision, together } from '../decision.js';
import { changeSlot } from '../lrps/instances.js';
import { claimed } from '../lrps/transitions.js';
import { Bidder } from '../placement/bidder.js';
import { isCompatible } from '../placement/filters.js';
import type { Change } from '../state/change.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { endOfWait, MINUTE_NS } from '../time.js';
import { WorkQueue } from '../work-queue.js';
import { beginningMove, callOffMove } from './move.js';
import { isMovable, type Move, plannedMove, planRebalance } from './rebalance-plan.js';

const MOVE_LIMIT_NS = 10n * MINUTE_NS;

const storedRebalance = z.object({
  moves: z.array(plannedMove).readonly(),
  /** One for each move that is over, in order: `moved`, or why not. */
  results: z.array(z.string()).readonly(),
  /** When the next move began, if it has, in decimal nanoseconds. */
  movingSinceNs: z.string().optional(),
});
export type Rebalance = Readonly<z.infer<typeof storedRebalance>>;

/** The latest one stays, so that its results can be read. */
const rebalances = new Table<Rebalance>('rebalance', storedRebalance);

export const latestRebalance = (state: State): Rebalance | undefined => rebalances.get(state, 'cluster');
const saved = (state: State, rebalance: Rebalance): Decision => accept([rebalances.put(state, 'cluster', rebalance)]);

/** Leaves one that is under way as it is. */
export function beginRebalance(state: State): Decision {
  const latest = latestRebalance(state);
  return latest && latest.results.length < latest.moves.length
    ? accept()
    : saved(state, { moves: planRebalance(state), results: [] });
}

function beginMove(state: State, { processGuid, index, from, to }: Move, context: Context): Decision | undefined {
  const original = state.slot(processGuid, index).ordinary;
  if (original?.cellId !== from || !isMovable(state, original) || !isReachable(state, to)) return undefined;
  const { needs } = state.desired.get(processGuid)!;
  const target = new Bidder(state, cells.get(state, to)!);
  if (!isCompatible(target, { ...needs, homes: [] }) || !target.hasRoomFor(needs.reservation)) return undefined;
  const cause = `a rebalance moved it from ${from}`;
  const { ordinary, evacuating } = beginningMove(state, original, { moving: 'rebalance', cause }, context);
  return changeSlot(state, original, {
    ordinary: claimed(state, ordinary!, { instanceGuid: context.newGuid(), cellId: to }, context),
    evacuating,
  });
}

/** Carries out a rebalance, one move at a time. */
export class RebalanceController implements Controller {
  readonly queue = new WorkQueue('rebalance');

  constructor() {
    this.queue.add('cluster');
  }

  notice(change: Change): void {
    if (change.kind === 'slot' || rebalances.owns(change)) this.queue.add('cluster');
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, () => this.#decide(state, context));
  }

  #decide(state: State, context: Context): Decision | undefined {
    const rebalance = latestRebalance(state);
    const move = rebalance?.moves[rebalance.results.length];
    if (!rebalance || !move) return undefined;
    const ended = (result: string): Decision =>
      saved(state, { moves: rebalance.moves, results: [...rebalance.results, result] });

    if (rebalance.movingSinceNs === undefined) {
      const begun = beginMove(state, move, context);
      if (!begun) return ended('skipped, since things have changed');
      return together([begun, saved(state, { ...rebalance, movingSinceNs: String(context.nowNs) })]);
    }
    const { ordinary, evacuating } = state.slot(move.processGuid, move.index);
    if (evacuating?.notes?.moving !== 'rebalance') return ended('moved');
    const limitNs = endOfWait(BigInt(rebalance.movingSinceNs), MOVE_LIMIT_NS, context.nowNs);
    this.queue.wakeAt('cluster', limitNs);
    if (evacuating.stopping) return limitNs <= context.nowNs ? ended('moved') : undefined;
    if (ordinary?.cellId === move.to && context.nowNs < limitNs) return undefined;
    return together([
      callOffMove(state, evacuating),
      ended(`called off, since it did not become healthy on ${move.to}`),
    ]);
  }
}
