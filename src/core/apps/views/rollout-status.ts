// How a deploy stands, for people.
import type { AppStatus, ServiceStatus } from '../../../api/apps/status.js';
import type { State } from '../../state/state.js';
import { readinessOf } from '../deploy/preparations.js';
import { deployRunOf, publicRun } from '../jobs/runs.js';
import { type App, contentOf, isPreparing, isRolling, revisionIn, type ServiceLrp } from '../records.js';
import { doneIn, unfinishedIn } from '../rollout/ordering.js';
import { canariesOf } from '../rollout/roll.js';
import { hasEarlierRun, isPaused, waitOf } from '../rollout/waits.js';

/** `lrps` are those of one service, its goal first. */
export function rolloutOf(state: State, app: App, [goal, ...others]: readonly ServiceLrp[]): ServiceStatus['rollout'] {
  if (goal?.role !== 'incoming') return others.some(({ count }) => count > 0) ? { phase: 'undoing' } : undefined;
  const { services } = contentOf(state, app, revisionIn(app, 'deploying'));
  const service = services.find(({ name }) => name === goal.service);
  if (!service || !goal.started || goal.cells?.length === 0)
    return { phase: 'waiting', waitingFor: service && waitOf(state, app, service) };
  if (doneIn(app).includes(goal.service)) return { phase: 'done' };
  if (goal.count <= canariesOf(goal, others, service) && goal.count > 0) return { phase: 'canary' };
  // With nothing starting or stopping, only time can be what the rollout lacks.
  const isStill = (lrp: ServiceLrp): boolean => state.process(lrp.processGuid).slots.size === lrp.count;
  const isWatched =
    goal.count > 0 && state.process(goal.processGuid).tally.routable >= goal.count && others.every(isStill);
  return { phase: 'rolling', waitingFor: isWatched ? 'the new instance to stay healthy' : undefined };
}

export function deployStatusOf(state: State, app: App): AppStatus['deploy'] {
  const revision = revisionIn(app, 'deploying');
  if (!revision || !app.deploy) return undefined;
  const readiness = isPreparing(app) ? readinessOf(state, app, revision.number) : undefined;
  const preparing = readiness?.kind === 'waiting' ? readiness.what : undefined;
  const content = contentOf(state, app, revision);
  const pending = new Set(isRolling(app) && app.deploy.jobs === 'run' ? unfinishedIn(app, content).jobs : []);
  const jobs = content.jobs.flatMap((job) => {
    const run = deployRunOf(state, app, job.name);
    if (run) return { name: job.name, run: publicRun(run) };
    if (!pending.has(job)) return [];
    const turn = hasEarlierRun(state, app, job) ? 'its earlier run to end' : 'the deploy';
    return { name: job.name, waitingFor: waitOf(state, app, job) ?? turn };
  });
  return { revision: revision.number, waitingFor: isPaused(state, app) ? 'skep resume' : preparing, jobs };
}
