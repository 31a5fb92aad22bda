// What keeps a deploy, or a part of it, from going on.
import type { Job, Service } from '../../../manifest/manifest.js';
import { isHeld, predatesHold } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { nsOf } from '../../time.js';
import { type App, isRolling, revisionIn, type ServiceLrp, unfinishedRunsOfJob, valuesOf } from '../records.js';
import { cellsFor } from '../scaling/per-cell.js';
import { awaitedBy, unknownTo } from './ordering.js';
import { checkSwap, stopsFirst } from './swap.js';

/** A store that went back in time may hold a deploy that has long ended, and whose jobs have run. */
export function isPaused(state: State, app: App): boolean {
  const revision = isHeld(state) ? revisionIn(app, 'deploying') : undefined;
  return revision !== undefined && predatesHold(state, nsOf(revision.createdAt));
}

/** Placement goes by index, so a search from the top seldom has far to go. */
export function placementErrorOf(state: State, { processGuid, count, cells }: ServiceLrp): string | undefined {
  if (state.process(processGuid).tally.UNCLAIMED === 0) return undefined;
  for (let index = (cells?.length ?? count) - 1; index >= 0; index--) {
    const { ordinary } = state.slot(processGuid, index);
    if (ordinary?.state === 'UNCLAIMED') return ordinary.placementError || undefined;
  }
  return undefined;
}

/** The migration of a superseded revision is left to finish, and two must not run at once. */
export function hasEarlierRun(state: State, app: App, job: Job): boolean {
  return [...unfinishedRunsOfJob(state, `${app.name}/${job.name}`).values()].some(
    ({ trigger }) => trigger === 'deploy',
  );
}

/** What keeps a part of the deploying revision from starting. It completes "waiting for …". */
export function waitOf(state: State, app: App, work: Service | Job): string | undefined {
  const earlier = awaitedBy(app, work);
  if (earlier.length > 0) return earlier.join(', ');
  const [reference] = unknownTo(state, work, valuesOf(state, app, revisionIn(app, 'deploying')!.number));
  if (reference) return `${reference}, which needs a router, or a cell for the service's volumes`;
  if (work.spec.perCell && cellsFor(state, work.spec).length === 0) return 'a cell that fits its placement';
  const check = isRolling(app) && stopsFirst(app, work.name) ? checkSwap(state, app, work as Service) : undefined;
  return check?.kind === 'waiting' ? check.what : undefined;
}
