import { exactMb } from '../../api/format.js';
import type { Obstacle } from '../../api/why.js';
import { type Cell, cells, isReachable } from '../cells/cells.js';
import type { Needs } from '../state/needs.js';
import type { State } from '../state/state.js';
import { Auction } from './auction.js';
import { Bidder, type Shortage } from './bidder.js';
import { FILTERS, type Unmet } from './filters.js';

const CELLS_NAMED = 5;

const ABSENCES: Record<Cell['status'], Unmet> = {
  present: { problem: 'is not connected', fix: 'check that the cell runs and can reach the server' },
  leaving: { problem: 'has been stopped', fix: 'start `skep cell` there again' },
  lost: { problem: 'is lost', fix: 'start `skep cell` there again, or forget it with `skep cells remove CELL`' },
};

function describeShortage({ resource, needed }: Shortage, mostFree: number): Unmet {
  if (resource === 'volume') return { problem: 'another instance holds its volumes', fix: 'wait for that one to stop' };
  if (resource === 'containers')
    return { problem: 'has no free container slot', fix: 'add a cell, or raise --containers' };
  if (resource === 'memory' || resource === 'disk') {
    const problem = `too little ${resource}: ${exactMb(needed)} needed, at most ${exactMb(mostFree)} free`;
    return { problem, fix: `ask for less ${resource}, stop other work, or add a cell` };
  }
  return {
    problem: `too little ${resource}: ${needed} needed, at most ${mostFree} free`,
    fix: `advertise more ${resource} through a cell's agent socket, or stop work that holds it`,
  };
}

/** Every need of this work that some cell does not meet, with those cells. */
export function obstaclesTo(state: State, needs: Needs): Obstacle[] {
  const demand = new Auction(state).demandOf(needs);
  const found = new Map<string, { unmet: Unmet; cellIds: string[]; mostFree: number }>();
  const note = (key: string, cellId: string, describe: (mostFree: number) => Unmet, free = 0): void => {
    const { cellIds = [], mostFree = 0 } = found.get(key) ?? {};
    cellIds.push(cellId);
    found.set(key, { cellIds, mostFree: Math.max(mostFree, free), unmet: describe(Math.max(mostFree, free)) });
  };

  for (const [id, cell] of cells.all(state)) {
    const bidder = new Bidder(state, cell);
    const unmet = FILTERS.flatMap((filter) => (filter.passes(bidder, demand) ? [] : filter.explain(bidder, demand)));
    if (!isReachable(state, id)) unmet.unshift(ABSENCES[cell.status]);
    for (const need of unmet) note(need.problem, id, () => need);
    for (const shortage of bidder.shortages(needs.reservation)) {
      note(shortage.resource, id, (mostFree) => describeShortage(shortage, mostFree), shortage.free);
    }
  }
  if (cells.all(state).size === 0)
    return [{ problem: 'the cluster has no cells', fix: 'start one with `skep cell`', cells: [], cellCount: 0 }];
  return [...found.values()]
    .map(({ unmet, cellIds }) => ({ ...unmet, cells: cellIds.sort().slice(0, CELLS_NAMED), cellCount: cellIds.length }))
    .sort((a, b) => b.cellCount - a.cellCount);
}
