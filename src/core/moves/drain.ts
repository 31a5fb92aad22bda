import type { DrainItem, DrainStatus } from '../../api/cells.js';
import { describeOperation, nameOfOperation } from '../../api/volumes/words.js';
import { cells, type Drain, isReachable } from '../cells/cells.js';
import { accept, type Decision, refuse, type Refused } from '../decision.js';
import { Auction } from '../placement/auction.js';
import { servicesOn } from '../placement/volumes.js';
import type { InstanceRecord } from '../state/records.js';
import { repOf } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { drainObstacles } from '../volumes/drains.js';
import { operationOn, withProgress } from '../volumes/operations.js';
import { nameOf, nameOfProcess } from '../work-names.js';
import { forbidsOverlap } from './move.js';

type Fate = Pick<DrainItem, 'status' | 'detail'>;

const HAS_VOLUMES: Fate = {
  status: 'blocked',
  detail: 'has volumes here; --move-volumes moves it with them, and --force stops it',
};

export function noSuchCell(state: State, cellId: string): Refused {
  if (repOf(state, cellId))
    return refuse(
      'InvalidRequest',
      `${cellId} is one of Diego's cells, which skep does not drain or uncordon: evacuate it through its rep, which then leaves`,
    );
  return refuse('ResourceNotFound', `there is no cell "${cellId}"; \`skep cells\` lists them`);
}

/** Begins or changes a drain, or without one, undoes it. */
export function setDrain(state: State, cellId: string, drain: Drain | undefined): Decision {
  const cell = cells.get(state, cellId);
  return cell ? accept([cells.put(state, cellId, { ...cell, drain })]) : noSuchCell(state, cellId);
}

function progressOf(state: State, copy: InstanceRecord): Fate {
  const { ordinary } = state.slot(copy.processGuid, copy.index);
  if (copy.stopping) {
    return isReachable(state, copy.cellId)
      ? { status: 'moving', detail: 'stopping' }
      : { status: 'blocked', detail: 'the cell is not connected, so it cannot stop this' };
  }
  if (copy.hasVolumes) return HAS_VOLUMES;
  if (state.desired.get(copy.processGuid)?.isPinned)
    return { status: 'moving', detail: 'stops once the other work has left' };
  if (copy === ordinary || !ordinary) {
    return {
      status: 'moving',
      detail: forbidsOverlap(state, copy) ? 'waits until all its siblings run' : 'about to move',
    };
  }
  if (ordinary.placementError)
    return { status: 'blocked', detail: `its replacement cannot be placed: ${ordinary.placementError}` };
  if (ordinary.state === 'CRASHED')
    return { status: 'blocked', detail: `its replacement keeps crashing: ${ordinary.message.crashReason}` };
  return {
    status: 'moving',
    detail: ordinary.cellId ? `its replacement is starting on ${ordinary.cellId}` : 'its replacement is being placed',
  };
}

function itemsOn(state: State, cellId: string, fateOf: (copy: InstanceRecord) => Fate): DrainItem[] {
  const { instances, tasks } = state.ledger(cellId);
  return [
    ...[...instances].map((copy): DrainItem => ({
      name: nameOfProcess(state, copy.processGuid),
      index: copy.index,
      ...fateOf(copy),
    })),
    ...[...tasks].map((task): DrainItem => ({
      name: nameOf(task),
      status: 'finishing',
      detail: 'a task, which is left to finish',
    })),
  ].sort((a, b) => a.name.localeCompare(b.name) || (a.index ?? 0) - (b.index ?? 0));
}

/** What is still on a cell, and what each is waiting for. */
export function drainStatus(state: State, cellId: string): DrainStatus {
  const drain = cells.get(state, cellId)?.drain;
  const status = { draining: drain !== undefined, items: itemsOn(state, cellId, (copy) => progressOf(state, copy)) };
  return drain?.movesVolumes ? withVolumes(state, cellId, status, (service) => moveOf(state, cellId, service)) : status;
}

function moveOf(state: State, cellId: string, service: string): Fate {
  const [operation, obstacles = {}] = [operationOn(state, service), drainObstacles.get(state, cellId)];
  if (operation) {
    const detail = `${nameOfOperation(operation)}: ${describeOperation(withProgress(state, operation))}`;
    return { status: 'moving', detail };
  }
  return Object.hasOwn(obstacles, service)
    ? { status: 'blocked', detail: obstacles[service]! }
    : { status: 'moving', detail: 'its volumes wait for their turn' };
}

/** For a drain that moves volumes: each service that has some there is one item, whether it runs or not. */
export function withVolumes(
  state: State,
  cellId: string,
  { draining, items }: DrainStatus,
  fateOf: (service: string) => Fate,
): DrainStatus {
  const services = servicesOn(state, cells.get(state, cellId)!);
  const others = items.filter(
    ({ name, index, detail }) => index === undefined || !(services.includes(name) || detail === HAS_VOLUMES.detail),
  );
  return { draining, items: [...others, ...services.map((name) => ({ name, ...fateOf(name) }))] };
}

/** Where a cell's work would go, by the same auction that would place it. */
export function previewDrain(state: State, cellId: string): DrainStatus {
  const auction = new Auction(state, cellId);
  const { description, drain } = cells.get(state, cellId)!;
  const items = itemsOn(state, cellId, (copy) => {
    const desired = state.desired.get(copy.processGuid);
    if (!desired || copy.stopping || copy !== state.slot(copy.processGuid, copy.index).ordinary)
      return progressOf(state, copy);
    if (copy.hasVolumes) return HAS_VOLUMES;
    if (desired.isPinned) return { status: 'moving', detail: 'would stop, since it runs once on each cell' };
    auction.spreadOf(copy.processGuid).add(description, -1);
    const placement = auction.placeInstance(desired);
    if ('error' in placement) return { status: 'blocked', detail: `would fit nowhere: ${placement.error}` };
    return { status: 'moving', detail: `would move to ${placement.cellId}` };
  });
  return { draining: drain !== undefined, items };
}
