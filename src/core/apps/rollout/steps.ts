// The steps by which one job or service of a deploy gets on.
import type { Job, Service } from '../../../manifest/manifest.js';
import { accept, type Context, type Decision, together } from '../../decision.js';
import type { State } from '../../state/state.js';
import { saveApp } from '../deploy/save.js';
import { deployRunOf, newFetch, newJobRun } from '../jobs/runs.js';
import { type App, goalOf, revisionIn, type RollingApp, valuesOf } from '../records.js';
import { failed } from './endings.js';
import { unknownTo } from './ordering.js';
import { checkSwap } from './swap.js';
import { hasEarlierRun } from './waits.js';

export function withDone(app: RollingApp, names: readonly string[]): App {
  return { ...app, deploy: { ...app.deploy, done: [...app.deploy.done, ...names] } };
}

export function withStarted(app: App, services: readonly Service[]): App {
  const goals = new Set(services.map(({ name }) => goalOf(app.lrps, name)));
  return { ...app, lrps: app.lrps.map((lrp) => (goals.has(lrp) ? { ...lrp, started: true } : lrp)) };
}

function withRun(app: RollingApp, name: string, id: string): App {
  return { ...app, deploy: { ...app.deploy, runs: [...app.deploy.runs, [name, id]] } };
}

export function isUntouched({ deploy, lrps }: RollingApp): boolean {
  return deploy.done.length + deploy.runs.length === 0 && !lrps.some(({ started }) => started);
}

export function advanceSwap(state: State, app: RollingApp, service: Service, context: Context): Decision | undefined {
  const check = checkSwap(state, app, service);
  switch (check.kind) {
    case 'waiting':
      return undefined;
    case 'failed':
      return saveApp(state, failed(app, check.failure), context);
    case 'ready':
      return together([accept(check.homes), saveApp(state, withStarted(app, [service]), context)]);
    case 'fetch': {
      const [{ name, spec }, id, revision] = [service, context.newGuid(), revisionIn(app, 'deploying')!.number];
      const fetch = { id, cellId: check.cellId, owner: { app: app.name, name, revision }, spec };
      return together([
        saveApp(state, withRun(app, name, id), context),
        newFetch(state, fetch, valuesOf(state, app, revision), context),
      ]);
    }
  }
}

export function advanceJob(state: State, app: RollingApp, job: Job, context: Context): Decision | undefined {
  const { deploy } = app;
  const run = deployRunOf(state, app, job.name);
  if (deploy.jobs === 'skip' || run?.state === 'succeeded') return saveApp(state, withDone(app, [job.name]), context);
  if (run?.endedAt) {
    const reason = `the job ${job.name} ${run.state === 'failed' ? `failed: ${run.reason}` : 'was cancelled'}`;
    return saveApp(state, failed(app, { reason, culprit: job.name, run: run.id }), context);
  }
  const revision = revisionIn(app, 'deploying')!;
  if (run ?? unknownTo(state, job, valuesOf(state, app, revision.number)).length > 0) return undefined;
  if (hasEarlierRun(state, app, job)) return undefined;
  const id = context.newGuid();
  return together([
    saveApp(state, withRun(app, job.name, id), context),
    newJobRun(state, app, revision.number, job, { id, trigger: 'deploy', by: revision.by }, context),
  ]);
}
