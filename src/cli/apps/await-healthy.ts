import { setTimeout as sleep } from 'node:timers/promises';
import { watchApp } from '../../api/apps/apps.js';
import type { AppStatus, ServiceStatus } from '../../api/apps/status.js';
import type { ApiClient } from '../../client/api-client.js';
import { startProgress } from '../output/progress.js';
import { paint, print } from '../output/style.js';
import { count } from '../output/words.js';
import { describeCounts, explainCrash, explainPlacement } from './explain.js';
import { reconnecting } from './reconnect.js';

/** Long enough for a cell to connect, and for a stopping instance to make room. */
const PLACEMENT_PATIENCE_MS = 4000;
/** Old instances usually go at once. One that takes its time holds up nobody. */
const STOP_PATIENCE_MS = 1000;
const SHOWN_ADDRESSES = 4;

export interface Goal {
  app: string;
  /** When it was asked for, by the server's clock. Earlier crashes do not count against it. */
  time: string;
  /** The revision that must go live, or else the one service that must be healthy. */
  revision?: number;
  service?: string;
}

/** How the wait ends, unless the status changes within `afterMs`. */
interface Verdict {
  afterMs: number;
  failure?: string;
}

function servicesOf(status: AppStatus, { service }: Goal): ServiceStatus[] {
  return status.services.filter(({ name }) => service === undefined || name === service);
}

function judgeRevision(status: AppStatus, { app, revision }: Goal): string | undefined {
  const { state, crash } = status.revisions.find(({ number }) => number === revision) ?? {};
  if (status.state === 'removing') return `${app} was removed meanwhile`;
  if (revision === undefined || state === 'deploying' || state === 'live') return undefined;
  if (!crash) return `revision ${revision} of ${app} was superseded by a later apply`;
  const outcome = status.revision === undefined ? 'was withdrawn' : `revision ${status.revision} is still live`;
  return `${explainCrash(app, crash)}\nRevision ${revision} failed, and ${outcome}. For all its output: skep logs ${app}/${crash.service}`;
}

function describeUnplaced(app: string, unplaced: ServiceStatus[]): string {
  const lines = unplaced.map(
    ({ name, waiting, placementError }) =>
      `${count(waiting, 'instance')} of ${app}/${name} cannot be placed: ${explainPlacement(placementError!)}`,
  );
  if (unplaced.some(({ previous }) => previous > 0)) lines.push('The old instances keep serving, and keep their room.');
  return [...lines, `skep goes on waiting for room; skep status ${app} shows how it stands.`].join('\n');
}

function judge(status: AppStatus, goal: Goal): Verdict | undefined {
  const failure = judgeRevision(status, goal);
  if (failure) return { afterMs: 0, failure };
  const services = servicesOf(status, goal);
  const lacking = services.filter(({ healthy, desired }) => healthy < desired);
  const crash = lacking.find(
    ({ lastCrash, crashed }) => lastCrash && (crashed > 0 || lastCrash.time >= goal.time),
  )?.lastCrash;
  if (crash) return { afterMs: 0, failure: explainCrash(goal.app, crash) };
  const unplaced = lacking.filter(({ placementError }) => placementError);
  if (unplaced.length > 0 && lacking.every(({ starting }) => starting === 0)) {
    return { afterMs: PLACEMENT_PATIENCE_MS, failure: describeUnplaced(goal.app, unplaced) };
  }
  if (lacking.length > 0 || (goal.revision !== undefined && status.revision !== goal.revision)) return undefined;
  // What a cell that is just reconnecting reports may change the picture.
  if (services.some(({ instances }) => instances.some(({ state }) => state === 'unreachable'))) {
    return { afterMs: PLACEMENT_PATIENCE_MS };
  }
  return { afterMs: services.some(({ stopping }) => stopping > 0) ? STOP_PATIENCE_MS : 0 };
}

function progressOf(service: ServiceStatus): string {
  const { name, placementError } = service;
  return `${name}: ${describeCounts(service)}${placementError ? `: ${explainPlacement(placementError)}` : ''}`;
}

function printResult(services: ServiceStatus[]): void {
  const width = Math.max(0, ...services.map(({ name }) => name.length));
  for (const service of services) {
    const direct = service.instances
      .filter(({ state, revision, address }) => state === 'running' && revision === service.revision && address)
      .map(({ address }) => paint('cyan', `http://${address}`));
    const more =
      direct.length > 0 && service.healthy > direct.length ? [`and ${service.healthy - direct.length} more`] : [];
    const urls = service.urls.length > 0 ? service.urls.map((url) => paint('cyan', url)) : [...direct, ...more];
    print([`${paint('green', '✓')} ${service.name.padEnd(width)}`, describeCounts(service), ...urls].join('  '));
  }
}

async function watchUntilDecided(client: ApiClient, goal: Goal, show: (status: AppStatus) => void): Promise<AppStatus> {
  const done = new AbortController();
  const { signal } = done;
  const open = (): AsyncIterable<AppStatus> =>
    client.lines(watchApp, { app: goal.app, instances: SHOWN_ADDRESSES }, { signal });
  const statuses = reconnecting(open, { reached: true, signal });
  try {
    for (let next = await statuses.next(); !next.done;) {
      const status = next.value;
      show(status);
      const verdict = judge(status, goal);
      if (verdict?.afterMs !== 0) {
        const patience = verdict ? [sleep(verdict.afterMs, undefined, { signal })] : [];
        const later = await Promise.race([statuses.next(), ...patience]);
        if (later) {
          next = later;
          continue;
        }
      }
      if (verdict?.failure) throw new Error(verdict.failure);
      return status;
    }
    throw new Error(`${goal.app} was removed meanwhile`);
  } finally {
    done.abort();
  }
}

/** Shows progress until the goal is met, and throws with the cause if it will not be. The server does the work. */
export async function awaitHealthy(client: ApiClient, goal: Goal, heading?: string): Promise<void> {
  const progress = startProgress();
  const show = (status: AppStatus): void => progress.show(servicesOf(status, goal).map(progressOf));
  const status = await watchUntilDecided(client, goal, show).finally(() => progress.stop());
  if (heading) print(heading);
  printResult(servicesOf(status, goal));
}
