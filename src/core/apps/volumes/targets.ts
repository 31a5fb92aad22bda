// Which cells can take a service together with its volumes.
import { formatBytes } from '../../../api/format.js';
import { type Cell, cells, isReachable } from '../../cells/cells.js';
import { cellConditions } from '../../cells/conditions.js';
import { accept, answering, type Decision, refuse } from '../../decision.js';
import { noSuchCell } from '../../moves/drain.js';
import { Bidder } from '../../placement/bidder.js';
import { describeShortage } from '../../placement/explain.js';
import { FILTERS } from '../../placement/filters.js';
import { cellOfHome, homesOfService, volumeHomes } from '../../placement/volumes.js';
import { NOTHING_RESERVED } from '../../state/needs.js';
import type { State } from '../../state/state.js';
import { declaredVolumes, needsOfService } from './service.js';

/** Beyond the data, so that the copy does not leave the target's other work a full disk. */
const SPARE_BYTES = 64 * 2 ** 20;

/** The cell that has the volumes which the service uses, or else any of its volumes. */
export function homeCellOf(state: State, service: string): Cell | undefined {
  const homes = homesOfService(state, service);
  const [home] = [...declaredVolumes(state, service).flatMap((id) => homes.get(id) ?? []), ...homes.values()];
  return home && cellOfHome(state, home);
}

/** Why the cell can do no work on volumes now. It completes "the cell X …". */
export function unfitness(state: State, { description: { id, features } }: Cell): string | undefined {
  if (!isReachable(state, id)) return 'is not connected';
  return features?.includes('volume-operations') ? undefined : 'runs a skep too old for this: upgrade it';
}

/** Why the service could not start there, if it had its volumes there. */
export function obstacleOn(state: State, cell: Cell, service: string, bytes = 0): string | undefined {
  const { id } = cell.description;
  const unfit = unfitness(state, cell) ?? (cell.drain && 'is drained');
  if (unfit) return `the cell ${id} ${unfit}`;
  const freeBytes = cellConditions.get(state, id)?.disk?.freeBytes ?? Infinity;
  if (bytes > 0 && bytes + SPARE_BYTES > freeBytes)
    return `the cell ${id} has ${formatBytes(freeBytes)} of disk free, and the copy needs ${formatBytes(bytes + SPARE_BYTES)}`;
  const needs = needsOfService(state, service);
  if (!needs) return undefined;
  const [bidder, demand] = [new Bidder(state, cell), { ...needs, homes: [] }];
  const [unmet] = FILTERS.flatMap((filter) => (filter.passes(bidder, demand) ? [] : filter.explain(bidder, demand)));
  if (unmet) return `the cell ${id} ${unmet.problem}`;
  const shortage = bidder.shortages(needs.reservation).find(({ resource }) => resource !== 'volume');
  return shortage && `the cell ${id} has no room: ${describeShortage(shortage, true).problem}`;
}

/** A restore must not part a service from a volume that the snapshot lacks and that is still to be had. */
export function restoreObstacle(
  state: State,
  cell: Cell,
  { service, volumes }: { service: string; volumes: readonly string[] },
): string | undefined {
  const home = homeCellOf(state, service);
  if (home === cell) return undefined;
  const left = declaredVolumes(state, service).find((id) => !volumes.includes(id) && volumeHomes.get(state, id));
  const keeper = left === undefined ? undefined : cellOfHome(state, volumeHomes.get(state, left)!)?.description.id;
  if (keeper !== undefined && isReachable(state, keeper))
    return `that data lacks the volume ${left}, which would be left behind on ${keeper}`;
  return obstacleOn(state, cell, service);
}

/** The cell that placement would prefer, among those that can take so many bytes too. */
export function bestCell(state: State, service: string, bytes = 0, except?: Cell): Decision<Cell> {
  const others = [...cells.all(state).values()].filter((cell) => cell !== except);
  const obstacles = others.map((cell) => obstacleOn(state, cell, service, bytes));
  const needs = needsOfService(state, service);
  const bids = others
    .filter((_, at) => obstacles[at] === undefined)
    .map((cell) => ({ cell, bidder: new Bidder(state, cell) }))
    .map(({ cell, bidder }) => ({ cell, bid: needs ? bidder.bid(needs) : bidder.fullness(NOTHING_RESERVED) }));
  const [best] = bids.sort((a, b) => a.bid - b.bid);
  if (best) return answering(best.cell, accept());
  const causes = others.length === 0 ? 'there is no other' : obstacles.slice(0, 3).join('; ');
  return refuse('ResourceConflict', `no cell can take ${service}: ${causes}`);
}

/** For a restore: the cell that was asked for, or else the service's own if that is connected, or else the best. */
export function chooseCell(state: State, service: string, wanted?: string): Decision<Cell> {
  const cell = wanted === undefined ? homeCellOf(state, service) : cells.get(state, wanted);
  if (wanted !== undefined) return cell ? answering(cell, accept()) : noSuchCell(state, wanted);
  return cell && isReachable(state, cell.description.id) ? answering(cell, accept()) : bestCell(state, service);
}
