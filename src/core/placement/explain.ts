import { exactMb } from '../../api/format.js';
import type { Obstacle } from '../../api/why.js';
import { type Cell, cells, isReachable } from '../cells/cells.js';
import { allReps, diegoService } from '../reps/reps.js';
import type { Needs } from '../state/needs.js';
import type { State } from '../state/state.js';
import { Auction } from './auction.js';
import { Bidder, type Shortage } from './bidder.js';
import { FILTERS, type Unmet } from './filters.js';

const CELLS_NAMED = 5;

const ABSENCES: Record<Cell['status'], Unmet> = {
  present: { problem: 'is not connected', fix: 'check that the cell runs and can reach the server' },
  leaving: { problem: 'has been stopped', fix: 'start `skep cell` there again' },
  lost: { problem: 'is lost', fix: 'start `skep cell` there again, or forget it with `skep machines remove CELL`' },
};

/** `isBound` says that its volumes tie the work to this cell, so that no other would help. */
export function describeShortage({ resource, needed, free, capacity }: Shortage, isBound: boolean): Unmet {
  if (resource === 'volume') return { problem: 'another instance holds its volumes', fix: 'wait for that one to stop' };
  if (resource === 'containers') {
    return {
      problem: 'has no free container slot',
      fix: `${isBound ? 'stop other work' : 'add a cell'}, or raise --containers`,
    };
  }
  const isTooLarge = needed > capacity;
  if (resource === 'memory' || resource === 'disk') {
    const problem = `too little ${resource}: ${exactMb(needed)} needed, at most ${exactMb(free)} free`;
    const more = isBound ? `give this cell more ${resource}` : `add a ${isTooLarge ? 'larger ' : ''}cell`;
    const less = isTooLarge ? `at most ${exactMb(capacity)} of ${resource}` : `less ${resource}, stop other work`;
    return { problem, fix: `ask for ${less}, or ${more}` };
  }
  return {
    problem: `too little ${resource}: ${needed} needed, at most ${free} free`,
    fix: `advertise more ${resource} through a cell's agent socket${isTooLarge ? '' : ', or stop work that holds it'}`,
  };
}

/** The most that any of several cells has. */
function mostOf(one: Shortage, other: Shortage = one): Shortage {
  return { ...one, free: Math.max(one.free, other.free), capacity: Math.max(one.capacity, other.capacity) };
}

function lackOfCells(state: State): Unmet {
  if (allReps(state).next().done) return { problem: 'the cluster has no cells', fix: 'start one with `skep cell`' };
  const fix = "start one of skep's with `skep cell`";
  if (diegoService(state)?.hasAuctioneer)
    return { problem: "all cells are Diego's, which run no app and nothing with a policy", fix };
  return {
    problem: "all cells are Diego's, which get only raw work, and only from an auctioneer",
    fix: `${fix}, or give the server --locket-listen and --auctioneer-url`,
  };
}

/** Every need of this work that some cell does not meet, with those cells. */
export function obstaclesTo(state: State, needs: Needs): Obstacle[] {
  const demand = new Auction(state).demandOf(needs);
  const found = new Map<string, { unmet: Unmet; cellIds: string[]; shortage?: Shortage }>();
  const note = (key: string, cellId: string, unmet: Unmet, shortage?: Shortage): void => {
    const cellIds = found.get(key)?.cellIds ?? [];
    cellIds.push(cellId);
    found.set(key, { cellIds, unmet, shortage });
  };
  const isHome = ({ description }: Cell): boolean =>
    demand.homes.length > 0 && demand.homes.every(({ folderId }) => folderId === description.folderId);
  // While the cell with its volumes or the one that it names is there, what the others lack does not matter.
  const home = [...cells.all(state)].find(
    ([id, cell]) => id === needs.cellId || (isHome(cell) && isReachable(state, id)),
  );

  for (const [id, cell] of home ? [home] : cells.all(state)) {
    const bidder = new Bidder(state, cell);
    const unmet = FILTERS.flatMap((filter) => (filter.passes(bidder, demand) ? [] : filter.explain(bidder, demand)));
    if (!isReachable(state, id)) unmet.unshift(ABSENCES[cell.status]);
    for (const need of unmet) note(need.problem, id, need);
    for (const shortage of bidder.shortages(needs.reservation)) {
      const most = mostOf(shortage, found.get(shortage.resource)?.shortage);
      note(shortage.resource, id, describeShortage(most, id === home?.[0]), most);
    }
  }
  if (cells.all(state).size === 0) return [{ ...lackOfCells(state), cells: [], cellCount: 0 }];
  return [...found.values()]
    .map(({ unmet, cellIds }) => ({ ...unmet, cells: cellIds.sort().slice(0, CELLS_NAMED), cellCount: cellIds.length }))
    .sort((a, b) => b.cellCount - a.cellCount);
}
