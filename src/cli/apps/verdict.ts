// Whether a wait for a deploy or a scaling is over, judged from the app's status.
import { ADDRESS_CHANGE, type AppStatus, type RevisionStatus, type ServiceStatus } from '../../api/apps/status.js';
import type { Problem } from '../../api/problems.js';
import { count } from '../output/words.js';
import { describeProblem } from '../problems/print.js';
import { certificatesOf } from './certificates.js';
import { explainCrash, explainPlacement } from './explain.js';

/** Long enough for a cell to connect. */
const PLACEMENT_PATIENCE_MS = 4000;
/** Old instances usually go at once. One that takes its time holds up nobody. */
const STOP_PATIENCE_MS = 1000;
/** For each step of an undo, and for a stopping instance to make room. */
const STEP_PATIENCE_MS = 90_000;
/** For each phase of the order of a route's first certificate. */
const ORDER_PATIENCE_MS = 90_000;
/** For a router to try an instance that has just started. */
const PROBE_MS = 200;
/** How long each of these problems gets to mend itself. A problem of the routers is only shown, since the deploy is done. */
const PROBLEM_PATIENCE_MS: Partial<Record<string, number>> = {
  // Until the cell counts as lost, and its instances are replaced.
  'instances-unreachable': 15_000,
  // Until the server notices that a crash loop has stopped.
  crashing: 35_000,
  'address-outdated': 35_000,
};

export interface Goal {
  app: string;
  /** When it was asked for, by the server's clock. Earlier crashes do not count against it. */
  time: string;
  /** The revision that must go live, or else the one service that must be healthy. */
  revision?: number;
  service?: string;
}

/** How the wait ends, unless the status changes within `afterMs`. */
export interface Verdict {
  afterMs: number;
  failure?: string | RevisionStatus;
  /** The failure is that some work finds no cell. */
  isUnplaced?: boolean;
}

export function servicesOf(status: AppStatus, { service }: Goal): ServiceStatus[] {
  return status.services.filter(({ name }) => service === undefined || name === service);
}

/** Those of the goal's services, and of the app as a whole. A server of the first release sends none. */
export function problemsOf({ problems = [] }: AppStatus, { service }: Goal): Problem[] {
  return problems.filter(({ name }) => service === undefined || (name ?? service) === service);
}

/** When an address changes, the server deploys the live revision again. The wait then follows that new revision. */
function followed({ revisions }: AppStatus, goal: Goal): Goal {
  const [own, ...later] = revisions.filter(({ number }) => number >= (goal.revision ?? Infinity));
  const wasLive = own?.state === 'live' || own?.state === 'replaced';
  const isFollowed = wasLive && later.length > 0 && later.every(({ cause }) => cause?.startsWith(ADDRESS_CHANGE));
  return isFollowed ? { ...goal, revision: later.at(-1)!.number } : goal;
}

function judgeProblems(problems: readonly Problem[], app: string): Verdict | undefined {
  const lasting = problems.filter(({ type }) => type in PROBLEM_PATIENCE_MS);
  if (lasting.length === 0) return undefined;
  const afterMs = Math.max(...lasting.map(({ type }) => PROBLEM_PATIENCE_MS[type]!));
  return { afterMs, failure: [`${app} is not healthy`, ...lasting.map(describeProblem)].join('\n') };
}

function judgeRevision(status: AppStatus, { app, revision: number, time }: Goal): Verdict | undefined {
  const revision = status.revisions.find((known) => known.number === number);
  if (status.state === 'removing') return { afterMs: 0, failure: `${app} was removed meanwhile` };
  if (number === undefined || revision?.state === 'deploying' || revision?.state === 'live') return undefined;
  if (revision?.state !== 'failed')
    return { afterMs: 0, failure: `revision ${number} of ${app} was superseded by a later one` };
  const undoing = status.deploy
    ? []
    : status.services.filter(
        ({ rollout, healthy, desired, stopping }) => rollout ?? (stopping > 0 && healthy < desired),
      );
  const isStuck = ({ lastCrash, placementError, stopping }: ServiceStatus): boolean =>
    (lastCrash !== undefined && lastCrash.time >= time) || (placementError !== undefined && stopping === 0);
  const isRestoring = !status.deploy && status.services.some((service) => service.starting > 0);
  return {
    afterMs: (undoing.length > 0 || isRestoring) && !status.services.some(isStuck) ? STEP_PATIENCE_MS : 0,
    failure: revision,
  };
}

function describeUnplaced(status: AppStatus, unplaced: ServiceStatus[]): string {
  const app = status.name;
  const lines = unplaced.map(
    ({ name, waiting, placementError }) =>
      `${count(waiting, 'instance')} of ${app}/${name} cannot be placed: ${explainPlacement(placementError!)}`,
  );
  if (unplaced.some(({ previous, placementError }) => previous > 0 && placementError!.startsWith('insufficient'))) {
    lines.push('The old instances keep serving, and keep their room. With "rollout: { surge: 0 }" one stops first.');
  }
  const until = status.deploy && status.revision !== undefined ? ", until the rollout's deadline" : '';
  return [...lines, `skep goes on waiting for room${until}; skep status ${app} shows how it stands.`].join('\n');
}

function judgePlacement(status: AppStatus, lacking: ServiceStatus[]): Verdict | undefined {
  const afterMs = status.services.some(({ stopping }) => stopping > 0) ? STEP_PATIENCE_MS : PLACEMENT_PATIENCE_MS;
  const build = status.revisions.at(-1)?.builds?.find(({ isUnplaced }) => isUnplaced);
  if (build && status.deploy) {
    const cause = `the build of ${build.names.join(', ')} cannot be placed: ${explainPlacement(build.reason!)}`;
    return {
      afterMs,
      isUnplaced: true,
      failure: `${cause}\nskep goes on waiting for a cell; skep why ${status.name} says what each lacks.`,
    };
  }
  const job = status.deploy?.jobs.find(({ run }) => run?.state === 'waiting' && run.reason);
  if (job) {
    const cause = `${status.name}/${job.name} cannot be placed: ${explainPlacement(job.run!.reason!)}`;
    return {
      afterMs,
      isUnplaced: true,
      failure: `${cause}\nskep goes on waiting for room; skep status ${status.name} shows how it stands.`,
    };
  }
  const unplaced = lacking.filter(({ placementError }) => placementError);
  if (unplaced.length === 0 || lacking.some(({ starting }) => starting > 0)) return undefined;
  return { afterMs, isUnplaced: true, failure: describeUnplaced(status, unplaced) };
}

export function judge(status: AppStatus, asked: Goal): Verdict | undefined {
  const goal = followed(status, asked);
  const ending = judgeRevision(status, goal);
  if (ending) return ending;
  const services = servicesOf(status, goal);
  const problems = problemsOf(status, goal);
  const isOnlyUnroutable = ({ name, starting, waiting, crashed }: ServiceStatus): boolean =>
    starting + waiting + crashed === 0 &&
    problems.some((one) => one.name === name && one.type === 'instances-unroutable');
  const lacking = services.filter((service) => service.healthy < service.desired && !isOnlyUnroutable(service));
  // The server judges a deploy itself, and that may be what cures an old crash.
  if (goal.revision !== undefined && status.revision !== goal.revision) return judgePlacement(status, lacking);
  const crash = lacking.find(
    ({ lastCrash, crashed }) => lastCrash && (crashed > 0 || lastCrash.time >= goal.time),
  )?.lastCrash;
  if (crash) return { afterMs: 0, failure: explainCrash(goal.app, crash) };
  const isStarting = lacking.some(({ starting }) => starting > 0);
  const unwell = isStarting ? undefined : judgeProblems(problems, goal.app);
  if (lacking.length > 0 || unwell) return judgePlacement(status, lacking) ?? unwell;
  // What a cell that is just reconnecting reports may change the picture.
  if (services.some(({ instances }) => instances.some(({ state }) => state === 'unreachable')))
    return { afterMs: PLACEMENT_PATIENCE_MS };
  if (certificatesOf(services).some(({ phase, endsAt }) => phase && !endsAt)) return { afterMs: ORDER_PATIENCE_MS };
  if (services.some(({ stopping }) => stopping > 0)) return { afterMs: STOP_PATIENCE_MS };
  return { afterMs: services.some(({ urls }) => urls.length > 0) ? PROBE_MS : 0 };
}
