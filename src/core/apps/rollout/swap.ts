// A service with volumes, or without a surge, stops an old instance before its successor starts. That stop is only
// ordered once the successor is known to fit, and its image and source are on the cell.
import type { Service } from '../../../manifest/manifest.js';
import { volumesOf } from '../../../manifest/workloads.js';
import { cells, isReachable } from '../../cells/cells.js';
import type { Change } from '../../decision.js';
import { Auction } from '../../placement/auction.js';
import { volumeHomes } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { TrialPlacement } from '../deploy/trial-placement.js';
import { fetchNeeds, hasAnythingToFetch } from '../jobs/fetch.js';
import { deployRunOf } from '../jobs/runs.js';
import { type App, goalOf, type RollingApp, unfinishedRunsOfApp } from '../records.js';
import type { Failure } from './endings.js';

export type SwapCheck =
  /** `homes` are those of its new volumes, which must be on the cell that was checked. */
  | { readonly kind: 'ready'; readonly homes: readonly Change[] }
  | { readonly kind: 'fetch'; readonly cellId: string }
  /** `what` completes "waiting for …". */
  | { readonly kind: 'waiting'; readonly what: string }
  | { readonly kind: 'failed'; readonly failure: Failure };

/** Whether the service's first step would be to stop an instance. */
export function stopsFirst(app: App, name: string): boolean {
  const goal = goalOf(app.lrps, name);
  if (goal?.role !== 'incoming' || goal.started || goal.instances === 0 || goal.count > 0) return false;
  const others = app.lrps.filter((lrp) => lrp.service === name && lrp !== goal && lrp.count > 0);
  return others.length > 0 && (goal.surge === 0 || others.some(({ hasVolumes }) => hasVolumes));
}

/** A cell that is away may be the one that has room, as just after a restart of the server. */
function awaitedCell(state: State, app: App, { name, spec }: Service): string | undefined {
  const homes = volumesOf(spec, { app: app.name, name }).flatMap(({ id }) => volumeHomes.get(state, id)?.cellId ?? []);
  const expected = [...cells.all(state)].filter(([, { status }]) => status !== 'lost').map(([id]) => id);
  return (homes.length > 0 ? homes : expected).find((cellId) => !isReachable(state, cellId));
}

/** Whether the app itself is about to give room back. */
function isFreeingRoom(state: State, app: RollingApp): boolean {
  const isMoving = app.lrps.some(
    ({ service, processGuid, count, started }) =>
      state.process(processGuid).slots.size > count || (started && !app.deploy.done.includes(service)),
  );
  return isMoving || [...unfinishedRunsOfApp(state, app.name).values()].some(({ trigger }) => trigger === 'deploy');
}

function doesNotFit(name: string, obstacle: string): Failure {
  return { reason: `${name} was left running, since its new instance would find no cell: ${obstacle}` };
}

/** For the start of a deploy, so that no migration runs for a service that could not fit whatever the app gave back. */
export function hopelessSwap(state: State, app: RollingApp, service: Service): Failure | undefined {
  if (awaitedCell(state, app, service)) return undefined;
  const trial = new TrialPlacement(state);
  trial.releaseOthers(app, service.name);
  const { fitting, obstacle } = trial.service(app, service, { replaces: true, limit: 1 });
  return fitting > 0 ? undefined : doesNotFit(service.name, obstacle!);
}

export function checkSwap(state: State, app: RollingApp, service: Service): SwapCheck {
  const { name, spec } = service;
  const fetch = deployRunOf(state, app, name);
  if (fetch && !fetch.endedAt) return { kind: 'waiting', what: 'its cell to fetch its image and source' };
  if (fetch && fetch.state !== 'succeeded') {
    const reason = `${name} was left running, since its cell could not fetch the new one: ${fetch.reason ?? 'cancelled'}`;
    return { kind: 'failed', failure: { reason } };
  }

  const trial = new TrialPlacement(state);
  const onCell = spec.volumes && fetch?.cellId;
  const { fitting, obstacle } = trial.service(app, service, { replaces: true, limit: 1, onCell });
  if (fitting === 0) {
    const cellId = awaitedCell(state, app, service);
    if (cellId) return { kind: 'waiting', what: `the cell ${cellId}` };
    if (isFreeingRoom(state, app)) return { kind: 'waiting', what: 'room that the rest of the deploy gives back' };
    return { kind: 'failed', failure: doesNotFit(name, obstacle!) };
  }
  const cellId = trial.lastCellId;
  if (cellId === undefined) return { kind: 'waiting', what: `the cell ${awaitedCell(state, app, service)}` };
  // A cell without a free container slot cannot fetch ahead, and must still be able to update what it runs.
  if (!fetch && hasAnythingToFetch(spec) && !new Auction(state).obstacleTo(fetchNeeds(spec, cellId)))
    return { kind: 'fetch', cellId };
  return { kind: 'ready', homes: [...trial.newHomes].map(([id, home]) => volumeHomes.put(state, id, home)) };
}
