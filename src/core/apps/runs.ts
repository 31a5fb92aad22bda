import type { Run } from '../../api/apps/runs.js';
import type { Spec } from '../../manifest/manifest.js';
import { type Owner, taskOf } from '../../manifest/workloads.js';
import { APPS_DOMAIN } from '../../model/conventions.js';
import { accept, answering, type Context, type Decision, refuse, type Refused, together } from '../decision.js';
import type { State } from '../state/state.js';
import { cancelTask, desireTask } from '../tasks/tasks.js';
import { apps, contentOf, currentRevision, isoTime, noSuchApp, noSuchWork, runs, type StoredRun } from './records.js';

export interface RunRequest {
  readonly id: string;
  readonly app?: string;
  readonly name?: string;
  readonly command?: string[];
}

const NO_OWNER: Owner = { app: '', name: 'run', revision: 0 };

export function publicRun({ artifact, ...run }: StoredRun): Run {
  return run;
}

export function noSuchRun(id: string): Refused {
  return refuse('ResourceNotFound', `there is no run ${id}`);
}

function choose(state: State, { app: appName, name, command }: RunRequest): { spec: Spec; owner?: Owner } | Refused {
  if (appName === undefined) {
    return command ? { spec: { command, env: [], files: [] } } : refuse('InvalidRequest', 'name a job or a command');
  }
  const app = apps.get(state, appName);
  const revision = app && currentRevision(app);
  if (!app || !revision) return noSuchApp(state, appName);
  const { services, jobs } = contentOf(state, app, revision);
  const candidates = command ? [...services, ...jobs] : jobs;
  const names = candidates.map((work) => work.name);
  const only = command && services.length === 1 ? services[0] : undefined;
  const work = name === undefined ? only : candidates.find((candidate) => candidate.name === name);
  if (work) return { spec: work.spec, owner: { app: appName, name: work.name, revision: revision.number } };
  if (name === undefined) {
    const choices = names.map((choice) => `${appName}/${choice}`).join(', ');
    return refuse('InvalidRequest', names.length > 0 ? `say which: ${choices}` : `${appName} has no jobs`);
  }
  if (services.some((service) => service.name === name)) {
    return refuse('InvalidRequest', `${name} is a service, so say what to run: skep run ${appName}/${name} -- COMMAND`);
  }
  return noSuchWork(appName, command ? 'service or job' : 'job', name, names);
}

export function beginRun(state: State, request: RunRequest, context: Context): Decision<Run> {
  const { id, command } = request;
  const repeated = runs.get(state, id);
  if (repeated) return answering(publicRun(repeated), accept());
  const chosen = choose(state, request);
  if ('error' in chosen) return chosen;
  const { spec, owner } = chosen;
  const run: Run = { id, ...owner, state: 'waiting', createdAt: isoTime(context.nowNs) };
  const task = {
    taskGuid: id,
    domain: APPS_DOMAIN,
    definition: taskOf({ ...spec, command: command ?? spec.command }, owner ?? NO_OWNER),
  };
  const stored = accept([runs.put(state, id, { ...run, artifact: spec.artifact })]);
  return answering(run, together([stored, desireTask(state, task, context)]));
}

export function stopRun(state: State, id: string, context: Context): Decision {
  const run = runs.get(state, id);
  if (!run) return noSuchRun(id);
  const cancellation = cancelTask(state, id, context);
  if (run.endedAt || !cancellation.ok) return accept();
  const { reason, ...rest } = publicRun(run);
  const cancelled: Run = { ...rest, state: 'cancelled', endedAt: isoTime(context.nowNs) };
  return together([accept([runs.put(state, id, cancelled)]), cancellation]);
}
