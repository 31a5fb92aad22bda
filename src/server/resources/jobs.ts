// The three things that are done with plugins. This module brings in the plugin host, so it is loaded at first use.
import type { ResourcePlan } from '../../api/resources.js';
import { announceDelete } from '../../core/apps/resources/deletion.js';
import { endDeploy, otherValuesFor, stampOf, toBeDeleted } from '../../core/apps/resources/deploy.js';
import { type Pins, recordPins } from '../../core/apps/resources/provider-pins.js';
import { mayExist, type ResourceDeploy, type ResourceRecord, resourcesOf } from '../../core/apps/resources/records.js';
import { announceChange, dropResource, recordResource } from '../../core/apps/resources/steps.js';
import type { Decide } from '../../core/decision.js';
import { type Declarations, dependenciesOf, faultAt } from '../../manifest/declarations.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import { valueOf } from '../http/http-error.js';
import { choosePackages, type Wishes } from '../providers/choose.js';
import type { ProviderPackages } from '../providers/packages.js';
import { changeOf, deletionOf } from './changes.js';
import { afterFailure, destroy, execute, type Execution, isSettled, keep, unconfirmed } from './execution.js';
import { ManifestError, type Problem, problemsOf } from './faults.js';
import { inOrder } from './in-order.js';
import type { WriteLine } from './journal.js';
import type { PluginOptions } from './plugin-options.js';
import { Plugins } from './plugins.js';
import { describeProblems, type Planning, preview, subjectOf } from './preview.js';
import { Scope, textOf } from './scope.js';

export interface Job {
  readonly app: string;
  readonly engine: Engine;
  readonly plugins: PluginOptions | undefined;
  readonly packages: ProviderPackages | undefined;
  readonly logger: Logger;
  /** Stops the plugins. Nothing more is committed after it, since the state may by then be another server's. */
  readonly signal: AbortSignal;
}

async function commit<Value>({ engine, signal }: Job, decide: Decide<Value>): Promise<Value> {
  signal.throwIfAborted();
  return valueOf(await engine.record(decide));
}

async function withPlugins<Result>(job: Job, use: (plugins: Plugins) => Promise<Result>): Promise<Result> {
  const plugins = new Plugins(job.plugins, job.app, job.logger, job.signal, job.packages);
  return use(plugins).finally(() => plugins.close());
}

function planningFor(
  { app, engine }: Job,
  declarations: Declarations,
  plugins: Plugins,
  pins: Pins,
): Promise<Planning> {
  return engine.read((state) => ({
    app,
    declarations,
    plugins,
    pins,
    records: new Map(resourcesOf(state, app).map((record) => [record.name, record])),
    scope: new Scope(otherValuesFor(state, app, declarations)),
  }));
}

export async function plan(
  job: Job,
  declarations: Declarations,
  { pull }: Wishes = {},
): Promise<ResourcePlan | { failure: string }> {
  const chosen = await choosePackages(job, declarations, { pull });
  if ('failure' in chosen) return chosen;
  const providers = chosen.changes.length > 0 ? chosen.changes : undefined;
  return withPlugins(job, async (plugins) => {
    const planning = await planningFor(job, declarations, plugins, chosen.pins);
    try {
      const [steps, records] = [await preview(planning), [...planning.records.values()]];
      const deletions = toBeDeleted(records, declarations).filter(mayExist).map(deletionOf);
      const settled = steps.every((step) => isSettled(planning, step)) ? stampOf(records) : undefined;
      return { changes: [...steps.map((step) => changeOf(step, planning)), ...deletions], providers, settled };
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error;
      return { failure: describeProblems(planning, error.problems) };
    }
  });
}

/** Resolves to whether anything is to be changed. Throws a `ManifestError` while nothing has been. */
async function check(execution: Execution): Promise<boolean> {
  const steps = await preview(execution);
  const refused = steps.filter(
    ({ action, resource }) => action === 'replace' && !execution.confirmed.includes(resource.name),
  );
  if (refused.length > 0) throw unconfirmed(refused.map(({ resource }) => resource));
  if (steps.some(({ action }) => action !== 'none')) return true;
  await Promise.all(steps.map((step) => keep(execution, step)));
  return false;
}

/** A failure stops only what depends on the resource. */
async function executeAll(execution: Execution): Promise<void> {
  const { declarations } = execution;
  const problems: Problem[] = [];
  await inOrder(
    declarations.resources,
    (resource) => dependenciesOf(resource, declarations),
    (resource) =>
      execute(execution, resource).then(
        () => true,
        (error: unknown) => (problems.push(...problemsOf(error, subjectOf(resource))), false),
      ),
  );
  if (problems.length > 0) throw new ManifestError(problems);
}

async function failureOf(execution: Execution): Promise<string | undefined> {
  const { declarations, scope } = execution;
  let hasBegun = false;
  try {
    hasBegun = await check(execution);
    if (hasBegun) await executeAll(execution);
    for (const { reference, path } of declarations.uses) {
      if (textOf(scope.valueOf(reference, path)).includes('\0')) {
        throw new ManifestError([{ path, cause: `${reference} holds a NUL character, which no process can be given` }]);
      }
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error;
    if (!hasBegun) return describeProblems(execution, error.problems);
    const lines = error.problems
      .map(({ path, cause }) => faultAt(declarations, path, scope.mask(cause, 'all')))
      .map(({ line, key, cause }) => `${declarations.file ?? 'skep.yaml'}:${line}: ${key}: ${cause}`);
    return ['not every resource could be made; those that were stay recorded', ...lines].join('\n');
  }
}

export async function deploy(
  job: Job,
  { id, declarations, confirmed, versions }: ResourceDeploy,
  writeLine: WriteLine,
): Promise<void> {
  const { app } = job;
  const chosen = await choosePackages(job, declarations, { versions });
  if ('failure' in chosen) return commit(job, (state) => endDeploy(state, app, id, chosen.failure));
  if (chosen.pins.size > 0) await commit(job, (state) => recordPins(state, app, id, chosen.pins));
  const failure = await withPlugins(job, async (plugins) =>
    failureOf({
      ...(await planningFor(job, declarations, plugins, chosen.pins)),
      confirmed,
      writeLine,
      announce: (draft) => commit(job, (state, context) => announceChange(state, id, draft, context)),
      record: (draft) => commit(job, (state, context) => recordResource(state, draft, context)),
    }),
  );
  await commit(job, (state) => endDeploy(state, app, id, failure));
}

/** Readers see the problem, and a provider may quote its settings. */
function withoutSettings(text: string, { provider }: ResourceRecord): string {
  const scope = new Scope(new Map());
  scope.hide(provider.config);
  return scope.mask(text, 'all');
}

/** None of these depends on another. */
export async function remove(job: Job, records: readonly ResourceRecord[]): Promise<void> {
  await withPlugins(job, (plugins) =>
    inOrder(
      records,
      () => [],
      async ({ app, name }) => {
        const record = await commit(job, (state, context) => announceDelete(state, app, name, context));
        if (!record) return true;
        const decide: Decide = await destroy(plugins, record).then(
          (): Decide => (state) => dropResource(state, record, 'deleted'),
          (error: unknown): Decide => {
            const problem = `could not be deleted: ${withoutSettings(messageOf(error), record)}`;
            return (state, context) => recordResource(state, afterFailure(record, error, problem), context);
          },
        );
        await commit(job, decide);
        return true;
      },
    ),
  );
}
