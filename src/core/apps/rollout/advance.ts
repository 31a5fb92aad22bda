// The next thing to do for an app. A deploy is prepared, then runs its jobs and rolls its services in the order that
// `after` gives, and then goes live.
import type { Job, Service } from '../../../manifest/manifest.js';
import { accept, type Context, type Decision } from '../../decision.js';
import type { State } from '../../state/state.js';
import { assignLrps } from '../deploy/begin.js';
import { readinessOf } from '../deploy/preparations.js';
import { saveApp } from '../deploy/save.js';
import { deployRunOf } from '../jobs/runs.js';
import {
  type App,
  contentOf,
  goalOf,
  isPreparing,
  isRolling,
  lrpsByService,
  type PreparingApp,
  revisionIn,
  type RollingApp,
  type ServiceLrp,
  serviceOf,
  valuesOf,
} from '../records.js';
import { followCells, stopOrderIn, withCount, withLrps } from '../scaling/per-cell.js';
import { completed, failed } from './endings.js';
import { awaitedBy, earlyHomes, unfinishedIn, unknownTo } from './ordering.js';
import { roll, type Roll, standStill } from './roll.js';
import { advanceJob, advanceSwap, isUntouched, withDone, withStarted } from './steps.js';
import { hopelessSwap, stopsFirst } from './swap.js';

export interface Outlook {
  /** Absent when there is nothing to do for now. */
  readonly decision?: Decision;
  /** When time alone will change that. */
  readonly wakeAtNs?: bigint;
  /** It waits for something outside the app, such as a router. */
  readonly isBlocked?: boolean;
  /** Set while a deploy should be getting on. It rises when it does. */
  readonly progress?: number;
}

function rollAll(state: State, app: App, { nowNs }: Context): { rolled: App; rolls: Map<string, Roll> } {
  const order = stopOrderIn(state, app);
  const deploying = new Map(contentOf(state, app, revisionIn(app, 'deploying')).services.map((one) => [one.name, one]));
  const counts = new Map<ServiceLrp, number>();
  const rolls = new Map<string, Roll>();
  for (const [name, lrps] of lrpsByService(app)) {
    const goal = goalOf(lrps, name);
    let next: ReadonlyMap<ServiceLrp, number> = new Map(lrps.map((lrp) => [lrp, 0]));
    if (goal?.role === 'incoming' && !goal.started) next = standStill(state, lrps, order);
    else if (goal) {
      const service = goal.role === 'incoming' ? deploying.get(name)! : serviceOf(state, app, goal);
      rolls.set(
        name,
        roll(
          state,
          goal,
          lrps.filter((lrp) => lrp !== goal),
          service,
          { nowNs, order },
        ),
      );
      next = rolls.get(name)!.counts;
    }
    for (const [lrp, count] of next) if (count !== lrp.count) counts.set(lrp, count);
  }
  return { rolled: withLrps(app, (lrp) => withCount(state, app, lrp, counts.get(lrp) ?? lrp.count)), rolls };
}

function prepare(state: State, app: PreparingApp, context: Context): Outlook {
  const revision = revisionIn(app, 'deploying')!;
  const readiness = readinessOf(state, app, revision.number);
  if (readiness.kind === 'waiting') return { isBlocked: true };
  if (readiness.kind === 'failed') {
    const { kind, ...failure } = readiness;
    return { decision: saveApp(state, failed(app, failure), context) };
  }
  const next = assignLrps(state, app, contentOf(state, app, revision), valuesOf(state, app, revision.number), context);
  if (typeof next === 'string') return { decision: saveApp(state, failed(app, { reason: next }), context) };
  return { decision: saveApp(state, next.app, context, { values: next.values }) };
}

function advanceDeploy(state: State, app: RollingApp, rolls: ReadonlyMap<string, Roll>, context: Context): Outlook {
  const revision = revisionIn(app, 'deploying')!;
  const [content, values] = [contentOf(state, app, revision), valuesOf(state, app, revision.number)];
  const unfinished = unfinishedIn(app, content);
  const saved = (next: App): Outlook => ({ decision: saveApp(state, next, context) });
  if (unfinished.services.length + unfinished.jobs.length === 0) return saved(completed(app, content));

  const isDue = (work: Service | Job): boolean => awaitedBy(app, work).length === 0;
  const [services, jobs] = [unfinished.services.filter(isDue), unfinished.jobs.filter(isDue)];
  const done = services.filter(({ name }) => rolls.get(name)?.isDone);
  if (done.length > 0)
    return saved(
      withDone(
        app,
        done.map(({ name }) => name),
      ),
    );
  const waiting = services.filter(({ name }) => !rolls.has(name));
  const known = waiting.filter((one) => unknownTo(state, one, values).length === 0);
  const swapping = known.filter(({ name }) => stopsFirst(app, name));
  const surging = known.filter((service) => !swapping.includes(service));
  for (const service of isUntouched(app) ? unfinished.services : []) {
    const failure = stopsFirst(app, service.name) && hopelessSwap(state, app, service);
    if (failure) return saved(failed(app, failure));
  }
  if (surging.length > 0) return saved(withStarted(app, surging));
  for (const service of swapping) {
    const decision = advanceSwap(state, app, service, context);
    if (decision) return { decision };
  }
  for (const job of jobs) {
    const decision = advanceJob(state, app, job, context);
    if (decision) return { decision };
  }

  const unknown = new Set([...waiting, ...jobs].flatMap((work) => unknownTo(state, work, values)));
  for (const service of content.services) {
    const isNeededEarly = unknown.has(`services.${service.name}.host`) && !goalOf(app.lrps, service.name)?.count;
    const homes = isNeededEarly ? earlyHomes(state, app, service) : [];
    if (homes.length > 0) return { decision: accept(homes) };
  }
  // A job has its own timeout.
  const isWorking = jobs.some(({ name }) => deployRunOf(state, app, name)?.state === 'running');
  const proven = app.lrps.reduce((sum, lrp) => sum + (lrp.started ? rolls.get(lrp.service)!.proven : 0), 0);
  return {
    isBlocked: unknown.size > 0 || swapping.length > 0,
    progress: isWorking ? undefined : app.deploy.done.length + proven,
  };
}

export function advance(state: State, app: App, context: Context): Outlook {
  const { rolled, rolls } = rollAll(state, followCells(state, app), context);
  const decision = saveApp(state, rolled, context);
  if (!decision.ok || decision.changes.length > 0) return { decision };
  if (isPreparing(app)) return prepare(state, app, context);
  if (!isRolling(app)) return {};
  const outlook = advanceDeploy(state, app, rolls, context);
  const [wakeAtNs] = [...rolls.values()].flatMap(({ nextAtNs }) => nextAtNs ?? []).sort((a, b) => Number(a - b));
  return wakeAtNs === undefined ? outlook : { ...outlook, wakeAtNs, progress: undefined };
}
