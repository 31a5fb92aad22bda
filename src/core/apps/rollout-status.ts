// How a deploy stands, for people.
import type { AppStatus, ServiceStatus } from '../../api/apps/status.js';
import type { Work } from '../../manifest/manifest.js';
import { isHeld, predatesHold } from '../hold/hold.js';
import type { State } from '../state/state.js';
import { MILLISECOND_NS } from '../time.js';
import { awaitedBy, unfinishedIn, unknownTo } from './ordering.js';
import { readinessOf } from './preparations.js';
import { type App, contentOf, revisionIn, type ServiceLrp, valuesOf } from './records.js';
import { canariesOf } from './rollout.js';
import { deployRunOf, publicRun } from './runs.js';

/** A store that went back in time may hold a deploy that has long ended, and whose jobs have run. */
export function isPaused(state: State, app: App): boolean {
  const revision = isHeld(state) ? revisionIn(app, 'deploying') : undefined;
  return revision !== undefined && predatesHold(state, BigInt(Date.parse(revision.createdAt)) * MILLISECOND_NS);
}

/** Placement goes by index, so a search from the top seldom has far to go. */
export function placementErrorOf(state: State, { processGuid, count }: ServiceLrp): string | undefined {
  if (state.process(processGuid).tally.UNCLAIMED === 0) return undefined;
  for (let index = count - 1; index >= 0; index--) {
    const { ordinary } = state.slot(processGuid, index);
    if (ordinary?.state === 'UNCLAIMED') return ordinary.placementError || undefined;
  }
  return undefined;
}

/** What keeps a part of the deploying revision from starting. It completes "waiting for …". */
export function waitOf(state: State, app: App, work: Work): string | undefined {
  const earlier = awaitedBy(app, work);
  if (earlier.length > 0) return earlier.join(', ');
  const [reference] = unknownTo(state, work, valuesOf(state, app, revisionIn(app, 'deploying')!.number));
  return reference && `${reference}, which needs a router, or a cell for the service's volumes`;
}

/** `lrps` are those of one service, its goal first. */
export function rolloutOf(state: State, app: App, [goal, ...others]: readonly ServiceLrp[]): ServiceStatus['rollout'] {
  if (goal?.role !== 'incoming') return others.some(({ count }) => count > 0) ? { phase: 'undoing' } : undefined;
  const { services } = contentOf(state, app, revisionIn(app, 'deploying'));
  const service = services.find(({ name }) => name === goal.service);
  if (!service || !goal.started) return { phase: 'waiting', waitingFor: service && waitOf(state, app, service) };
  if (app.deploy?.done.includes(goal.service)) return { phase: 'done' };
  return { phase: goal.count <= canariesOf(goal, others, service) && goal.count > 0 ? 'canary' : 'rolling' };
}

export function deployStatusOf(state: State, app: App): AppStatus['deploy'] {
  const revision = revisionIn(app, 'deploying');
  if (!revision || !app.deploy) return undefined;
  const readiness = app.deploy.preparing && readinessOf(state, app, revision.number);
  const preparing = readiness?.kind === 'waiting' ? readiness.what : undefined;
  const content = contentOf(state, app, revision);
  const pending = new Set((app.deploy.skipsJobs ?? app.deploy.preparing) ? [] : unfinishedIn(app, content).jobs);
  const jobs = content.jobs.flatMap((job) => {
    const run = deployRunOf(state, app, job.name);
    if (run) return { name: job.name, run: publicRun(run) };
    return pending.has(job) ? { name: job.name, waitingFor: waitOf(state, app, job) ?? 'its earlier run to end' } : [];
  });
  return { revision: revision.number, waitingFor: isPaused(state, app) ? 'skep resume' : preparing, jobs };
}
