import { setTimeout as sleep } from 'node:timers/promises';
import { watchApp } from '../../api/apps/apps.js';
import type { AppStatus, ServiceStatus } from '../../api/apps/status.js';
import type { Problem } from '../../api/problems.js';
import type { ApiClient } from '../../client/api-client.js';
import { startProgress } from '../output/progress.js';
import { paint, print } from '../output/style.js';
import { describeProblem } from '../problems/print.js';
import { reconnecting } from '../reconnect.js';
import { BuildOutput } from './build-output.js';
import { certificatesOf, describeOrders, localCaHint } from './certificates.js';
import { describeCounts, describeDeploy, describeProgress, explainPlacement } from './explain.js';
import { explainFailure, withObstacles } from './failure.js';
import { watchPulls } from './pull-progress.js';
import { type Goal, judge, problemsOf, servicesOf } from './verdict.js';

const SHOWN_ADDRESSES = 4;

function progressOf(service: ServiceStatus): string {
  const { name, placementError } = service;
  return `${name}: ${describeProgress(service)}${placementError ? `: ${explainPlacement(placementError)}` : ''}`;
}

function printResult(services: ServiceStatus[], problems: Problem[]): void {
  const width = Math.max(0, ...services.map(({ name }) => name.length));
  for (const service of services) {
    const direct = service.instances
      .filter(({ state, revision, address }) => state === 'running' && revision === service.revision && address)
      .map(({ address }) => paint('cyan', `${service.speaksHttp === false ? '' : 'http://'}${address}`));
    const more =
      direct.length > 0 && service.healthy > direct.length ? [`and ${service.healthy - direct.length} more`] : [];
    const urls = service.urls.length > 0 ? service.urls.map((url) => paint('cyan', url)) : [...direct, ...more];
    const isUnwell = problems.some(({ name, degrades }) => degrades && name === service.name);
    print(
      [
        `${isUnwell ? paint('red', '!') : paint('green', '✓')} ${service.name.padEnd(width)}`,
        describeCounts(service),
        ...urls,
      ].join('  '),
    );
  }
  const certificates = certificatesOf(services);
  for (const line of [...describeOrders(certificates), localCaHint(certificates)]) if (line) print(paint('dim', line));
  for (const problem of problems) print(`\n${describeProblem(problem)}`);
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
      const failure = verdict?.failure;
      if (typeof failure === 'object') throw new Error(await explainFailure(client, status, failure));
      if (failure) throw new Error(verdict.isUnplaced ? await withObstacles(client, goal.app, failure) : failure);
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
  const done = new AbortController();
  const builds = new BuildOutput(client, goal, progress);
  let [standing, pulls]: [string[], string[]] = [[], []];
  const show = (status: AppStatus): void => {
    const services = servicesOf(status, goal);
    builds.notice(status);
    standing = [...describeDeploy(status), ...services.map(progressOf), ...describeOrders(certificatesOf(services))];
    progress.show([...standing, ...pulls]);
  };
  void watchPulls(client, goal, done.signal, (lines) => progress.show([...standing, ...(pulls = lines)]));
  const status = await watchUntilDecided(client, goal, show).finally(async () => {
    done.abort();
    await builds.finish();
    progress.stop();
  });
  if (heading) print(heading);
  printResult(servicesOf(status, goal), problemsOf(status, goal));
}
