import type { Run } from '../../../api/apps/runs.js';
import type { RevisionStatus } from '../../../api/apps/status.js';
import { referencesIn } from '../../../manifest/late-values.js';
import { type Job, mountedArtifacts, type Spec } from '../../../manifest/manifest.js';
import { type Owner, taskOf } from '../../../manifest/workloads.js';
import { APPS_DOMAIN } from '../../../model/conventions.js';
import type { TaskDefinition } from '../../../model/schemas.js';
import { accept, answering, type Context, type Decision, refuse, type Refused, together } from '../../decision.js';
import type { State } from '../../state/state.js';
import { cancelTask, desireTask } from '../../tasks/tasks.js';
import { isoTime, MILLISECOND_NS } from '../../time.js';
import { seesApp } from '../../viewer.js';
import {
  type App,
  apps,
  contentOf,
  currentRevision,
  isPreparing,
  isRolling,
  pinnedValues,
  revisionIn,
  runs,
  runsOfApp,
  runsOfJob,
  type StoredRun,
  type Values,
  valuesOf,
} from '../records.js';
import { noSuchApp, noSuchWork } from '../refusals.js';
import { lacksForWork } from '../rights/work.js';
import { resolveValue, valuesUsedBy } from '../values/values.js';
import { fetchTaskOf } from './fetch.js';

export interface RunRequest {
  readonly id: string;
  readonly app?: string;
  readonly name?: string;
  readonly command?: string[];
  readonly by?: string;
  /** The caller reads its output as it comes. */
  readonly attached?: boolean;
  readonly interactive?: boolean;
}

/** Who or what asks for a run. */
type Origin = Pick<Run, 'id' | 'trigger' | 'by' | 'scheduledFor' | 'missed'>;

type Caller = Pick<RunRequest, 'attached' | 'interactive'>;

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

const NO_OWNER: Owner = { app: '', name: 'run', revision: 0 };

export function publicRun({ artifact, mounted, recipe, isFetch, ...run }: StoredRun): Run {
  return run;
}

export function noSuchRun(id: string): Refused {
  return refuse('ResourceNotFound', `there is no run ${id}`);
}

/** The last attempt so far of a job's run in the app's deploy. */
export function deployRunOf(state: State, app: App, job: string): StoredRun | undefined {
  if (!isRolling(app)) return undefined;
  let run = runs.get(state, app.deploy.runs.find(([name]) => name === job)?.[1] ?? '');
  while (run?.retriedAs) run = runs.get(state, run.retriedAs);
  return run;
}

/** The runs of an app, or of one of its jobs, the newest first. Those of an earlier app of its name are not its own. */
export function runsOf(state: State, app: App, name: string | undefined, limit: number): Run[] {
  const named = name === undefined ? runsOfApp(state, app.name) : runsOfJob(state, `${app.name}/${name}`);
  return [...named.values()]
    .filter((run) => run.createdAt >= app.createdAt && !run.isFetch && run.name !== undefined)
    .reverse()
    .sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt))
    .slice(0, limit)
    .map(publicRun);
}

/** The newest run of a job that was not skipped. */
export function lastRunOf(state: State, app: App, name: string): StoredRun | undefined {
  let last: StoredRun | undefined;
  for (const run of runsOfJob(state, `${app.name}/${name}`).values()) {
    if (run.state !== 'skipped' && run.createdAt >= (last ?? app).createdAt) last = run;
  }
  return last;
}

function keepValues(state: State, id: string, values: Values | undefined): Decision {
  const kept = Object.keys(values ?? {}).length > 0 ? values : undefined;
  return accept(kept === pinnedValues.get(state, id) ? [] : [pinnedValues.put(state, id, kept)]);
}

function desireTaskOf(
  state: State,
  run: Run,
  { spec, timeoutMs, attached = false, interactive = false }: Pick<Job, 'spec' | 'timeoutMs'> & Caller,
  context: Context,
): Decision {
  const owner = run.app === undefined ? NO_OWNER : { app: run.app, name: run.name!, revision: run.revision! };
  const task = taskOf(spec, owner, timeoutMs);
  // It names no feature: a cell without `attached` still runs it, and says so if it loses output.
  const definition = { ...task, policy: { ...task.policy!, attached, interactive } };
  return desireTask(state, { taskGuid: run.id, domain: APPS_DOMAIN, definition }, context);
}

function newRun(
  state: State,
  origin: Origin & Partial<Owner>,
  job: Omit<Job, 'name'> & Caller,
  values: Values,
  context: Context,
): Decision<Run> {
  const { spec, timeoutMs, retries, attached } = job;
  const run: Run = { ...origin, state: 'waiting', createdAt: isoTime(context.nowNs) };
  const stored = {
    ...run,
    artifact: spec.artifact,
    mounted: spec.mounts && mountedArtifacts(spec),
    // Input cannot be given twice.
    recipe: retries && !job.interactive ? { spec, timeoutMs, retries, attached } : undefined,
  };
  return answering(
    run,
    together([
      accept([runs.put(state, run.id, stored)]),
      keepValues(state, run.id, valuesUsedBy(spec, values)),
      desireTaskOf(state, run, job, context),
    ]),
  );
}

export function newJobRun(
  state: State,
  app: App,
  revision: number,
  job: Job,
  origin: Origin,
  context: Context,
): Decision {
  const owner = { app: app.name, name: job.name, revision };
  return together([newRun(state, { ...origin, ...owner }, job, valuesOf(state, app, revision), context)]);
}

export function newFetch(
  state: State,
  { id, cellId, owner, spec }: { id: string; cellId: string; owner: Owner; spec: Spec },
  values: Values,
  context: Context,
): Decision {
  const createdAt = isoTime(context.nowNs);
  const definition = fetchTaskOf(spec, owner, cellId);
  return together([
    accept([runs.put(state, id, { id, ...owner, trigger: 'deploy', state: 'waiting', createdAt, isFetch: true })]),
    keepValues(state, id, valuesUsedBy(spec, values)),
    desireTask(state, { taskGuid: id, domain: APPS_DOMAIN, definition }, context),
  ]);
}

/** It has no name, since it is no run of the job or service that it builds for, and is not listed. */
export function newBuildRun(
  state: State,
  { id, owner, spec, definition }: { id: string; owner: Owner; spec: Spec; definition: TaskDefinition },
  values: Values,
  context: Context,
): Decision {
  const [{ app, revision }, createdAt] = [owner, isoTime(context.nowNs)];
  return together([
    accept([runs.put(state, id, { id, app, revision, trigger: 'deploy', state: 'waiting', createdAt })]),
    keepValues(state, id, valuesUsedBy([spec.buildOnce, spec.imageCredentials], values)),
    desireTask(state, { taskGuid: id, domain: APPS_DOMAIN, definition }, context),
  ]);
}

function choose(state: State, app: App, revision: RevisionStatus, { name, command }: RunRequest): Job | Refused {
  const { services, jobs } = contentOf(state, app, revision);
  const candidates = command ? [...services, ...jobs] : jobs;
  const names = candidates.map((work) => work.name);
  const only = command && services.length === 1 ? services[0] : undefined;
  const work = name === undefined ? only : candidates.find((candidate) => candidate.name === name);
  if (work) return command ? { name: work.name, spec: { ...work.spec, command } } : work;
  if (name === undefined) {
    const choices = names.map((choice) => `${app.name}/${choice}`).join(', ');
    return refuse('InvalidRequest', names.length > 0 ? `say which: ${choices}` : `${app.name} has no jobs`);
  }
  if (services.some((service) => service.name === name)) {
    return refuse(
      'InvalidRequest',
      `${name} is a service, so say what to run: skep run ${app.name}/${name} -- COMMAND`,
    );
  }
  return noSuchWork(app.name, command ? 'service or job' : 'job', name, names);
}

export function beginRun(state: State, request: RunRequest, context: Context): Decision<Run> {
  const { id, command, by, attached, interactive } = request;
  const repeated = runs.get(state, id);
  if (repeated && !seesApp(context.viewer, repeated.app)) return refuse('ResourceExists', `the id ${id} is taken`);
  if (repeated) return answering(publicRun(repeated), accept());
  const origin: Origin = { id, trigger: 'request', by };
  if (request.app === undefined) {
    if (!command) return refuse('InvalidRequest', 'name a job or a command');
    return newRun(state, origin, { spec: { command, env: [], files: [] }, attached, interactive }, {}, context);
  }
  const app = apps.get(state, request.app);
  const revision = app && ((isPreparing(app) ? revisionIn(app, 'live') : undefined) ?? currentRevision(app));
  if (!app || !revision) return noSuchApp(state, request.app);
  const job = choose(state, app, revision, request);
  if ('error' in job) return job;
  const [lack] = lacksForWork(state, context.viewer, job.spec);
  if (lack) return refuse('Forbidden', `${app.name}/${job.name} ${lack}`);
  const values = valuesOf(state, app, revision.number);
  const unknown = referencesIn(job.spec).find((reference) => resolveValue(state, reference, values) === undefined);
  if (unknown) return refuse('ResourceConflict', `${app.name}/${job.name} needs ${unknown}, which has no value yet`);
  const owner = { app: app.name, name: job.name, revision: revision.number };
  return newRun(state, { ...origin, ...owner }, { ...job, attached, interactive }, values, context);
}

function mayRetry(state: State, { recipe, attempt = 1, trigger, app: name, revision }: StoredRun): boolean {
  if (attempt > (recipe?.retries ?? 0)) return false;
  const app = apps.get(state, name!);
  return trigger !== 'deploy' || (app !== undefined && revisionIn(app, 'deploying')?.number === revision);
}

/** A failure that has retries left is followed, after a pause, by another run. */
export function endRun(state: State, run: StoredRun, ending: Partial<Run>, context: Context): Decision {
  const retriedAs = ending.state === 'failed' && mayRetry(state, run) ? context.newGuid() : undefined;
  const ended = [
    accept([runs.put(state, run.id, { ...publicRun(run), ...ending, retriedAs, isFetch: run.isFetch })]),
    keepValues(state, run.id, undefined),
  ];
  if (retriedAs === undefined) return together(ended);
  const { attempt = 1, cellId, reason, missed, ...rest } = run;
  const pauseMs = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (attempt - 1));
  const times = {
    createdAt: isoTime(context.nowNs),
    startsAt: isoTime(context.nowNs + BigInt(pauseMs) * MILLISECOND_NS),
  };
  const retry: StoredRun = { ...rest, id: retriedAs, state: 'waiting', attempt: attempt + 1, ...times };
  return together([
    accept([runs.put(state, retriedAs, retry)]),
    keepValues(state, retriedAs, pinnedValues.get(state, run.id)),
    ...ended,
  ]);
}

export function startRetry(state: State, { startsAt, ...run }: StoredRun, context: Context): Decision {
  return together([accept([runs.put(state, run.id, run)]), desireTaskOf(state, run, run.recipe!, context)]);
}

export function stopRun(state: State, id: string, context: Context): Decision {
  const run = runs.get(state, id);
  if (!run) return noSuchRun(id);
  if (run.retriedAs) return runs.get(state, run.retriedAs) ? stopRun(state, run.retriedAs, context) : accept();
  const cancellation = run.startsAt ? accept() : cancelTask(state, id, context);
  if (run.endedAt || !cancellation.ok) return accept();
  const ending = {
    state: 'cancelled',
    reason: undefined,
    startsAt: undefined,
    endedAt: isoTime(context.nowNs),
  } as const;
  return together([endRun(state, run, ending, context), cancellation]);
}
