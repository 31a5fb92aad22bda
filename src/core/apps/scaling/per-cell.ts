// A per-cell service lists, in each of its LRPs, the cell of each index. The rollout decides how many instances each
// LRP has, as for any service, and this chooses where they are.
import { same, type Spec } from '../../../manifest/manifest.js';
import { lrpOf } from '../../../manifest/workloads.js';
import { cells } from '../../cells/cells.js';
import { Bidder } from '../../placement/bidder.js';
import { mayStayOn, suitsForGood } from '../../placement/filters.js';
import { routableIn } from '../../routing/table.js';
import { type Needs, needsOf } from '../../state/needs.js';
import { copiesIn } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { type App, goalOf, serviceOf, type ServiceLrp } from '../records.js';

/** An index whose cell has gone stays vacant, since renumbering would restart the instance on another cell. */
const VACANT = '';

export function needsOfSpec(spec: Spec): Needs {
  return needsOf(lrpOf(spec, { app: '', name: '', revision: 0 }, '', 1));
}

/** An agent serves the other work on its cell, so a drain takes it last. It would not be started there again. */
function outlastsDrain(state: State, cellId: string, { processGuid }: ServiceLrp): boolean {
  const { instances, tasks } = state.ledger(cellId);
  const copies = [...instances];
  return (
    copies.some((copy) => copy.processGuid === processGuid && copy.state === 'RUNNING' && !copy.stopping) &&
    (tasks.size > 0 || copies.some((copy) => !state.desired.get(copy.processGuid)?.isPinned))
  );
}

/** The cells that should have an instance. Those of `held` have one, and keep it where they would get no new one. */
export function cellsFor(state: State, spec: Spec, held?: ServiceLrp): string[] {
  const [demand, holders] = [{ ...needsOfSpec(spec), homes: [] }, new Set(held?.cells)];
  return [...cells.all(state)]
    .filter(([id, cell]) => {
      const bidder = new Bidder(state, cell);
      if (!holders.has(id)) return cell.status === 'present' && suitsForGood(bidder, demand);
      bidder.draining &&= !outlastsDrain(state, id, held!);
      return cell.status !== 'lost' && mayStayOn(bidder, demand);
    })
    .map(([id]) => id)
    .sort();
}

function withCells(lrp: ServiceLrp, listed: readonly string[]): ServiceLrp {
  const trimmed = listed.slice(0, listed.findLastIndex(Boolean) + 1);
  return same(trimmed, lrp.cells) ? lrp : { ...lrp, cells: trimmed, count: trimmed.filter(Boolean).length };
}

export function withLrps(app: App, change: (lrp: ServiceLrp) => ServiceLrp): App {
  const lrps = app.lrps.map(change);
  return lrps.every((lrp, at) => lrp === app.lrps[at]) ? app : { ...app, lrps };
}

/** Gives up the cells that have gone or no longer fit, and wants as many instances as there are cells that do. */
export function followCells(state: State, app: App): App {
  return withLrps(app, (lrp) => {
    if (!lrp.cells || (lrp.role === 'outgoing' && lrp.count === 0)) return lrp;
    const fitting = new Set(cellsFor(state, serviceOf(state, app, lrp).spec, lrp));
    const kept = withCells(
      lrp,
      lrp.cells.map((id) => (fitting.has(id) ? id : VACANT)),
    );
    // An update that fits no cell must wait. It would otherwise be done at once, and stop all the old instances.
    const instances = lrp.role === 'incoming' ? Math.max(1, fitting.size) : fitting.size;
    return instances === kept.instances ? kept : { ...kept, instances };
  });
}

/** The indices that an LRP has now. */
export function indicesOf({ cells: listed, count }: ServiceLrp): number[] {
  return listed?.flatMap((id, index) => (id ? index : [])) ?? Array.from({ length: count }, (_, index) => index);
}

/** An LRP's indices, with the one that should stop first at the end. */
export type StopOrder = (lrp: ServiceLrp) => number[];

/** First to stop is what serves nothing, then what the goal does not need or has replaced the longest. */
export function stopOrderIn(state: State, app: App): StopOrder {
  return (lrp) => {
    const [listed, goal] = [lrp.cells, goalOf(app.lrps, lrp.service)];
    if (!listed) return indicesOf(lrp);
    const servedSinceNs = ({ processGuid }: ServiceLrp, index: number | undefined): bigint | undefined =>
      index === undefined ? undefined : routableIn(state.slot(processGuid, index))[0]?.sinceNs;
    const wanted = new Set(goal?.cells && cellsFor(state, serviceOf(state, app, goal).spec, goal));
    const successors = new Map(goal?.cells?.map((id, index) => [id, index]));
    const urgency = (index: number): number => {
      if (servedSinceNs(lrp, index) === undefined) return 2;
      if (!wanted.has(listed[index]!)) return 1;
      const sinceNs = goal === lrp ? undefined : servedSinceNs(goal!, successors.get(listed[index]!));
      return sinceNs === undefined ? -Number.MAX_VALUE : -Number(sinceNs);
    };
    const urgencies = new Map(indicesOf(lrp).map((index) => [index, urgency(index)]));
    return [...urgencies.keys()].sort((a, b) => urgencies.get(a)! - urgencies.get(b)!);
  };
}

/** Cells without the service come first, then those whose instance would be the first to stop. */
function nextCells(state: State, app: App, lrp: ServiceLrp): string[] {
  const ranks = new Map<string, number>();
  for (const { service, processGuid, role } of app.lrps) {
    const copies = service === lrp.service ? [...state.process(processGuid).slots.values()].flatMap(copiesIn) : [];
    for (const { cellId, stopping } of copies) {
      ranks.set(cellId, Math.max(ranks.get(cellId) ?? 0, stopping ? 1 : role === 'serving' ? 3 : 2));
    }
  }
  const held = new Set(lrp.cells);
  return cellsFor(state, serviceOf(state, app, lrp).spec)
    .filter((id) => !held.has(id))
    .sort((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

/** The LRP with so many instances, or for a per-cell one with as many of them as there are cells for. */
export function withCount(state: State, app: App, lrp: ServiceLrp, count: number): ServiceLrp {
  if (count === lrp.count) return lrp;
  if (!lrp.cells) return { ...lrp, count };
  const listed = [...lrp.cells];
  if (count < lrp.count) for (const index of stopOrderIn(state, app)(lrp).slice(count)) listed[index] = VACANT;
  let index = 0;
  for (const cellId of count > lrp.count ? nextCells(state, app, lrp).slice(0, count - lrp.count) : []) {
    // An index whose instance has yet to stop would hold the new one up.
    while (listed[index] || state.process(lrp.processGuid).slots.has(index)) listed[index++] ??= VACANT;
    listed[index] = cellId;
  }
  return withCells(lrp, listed);
}
