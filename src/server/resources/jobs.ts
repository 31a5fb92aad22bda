// Planning, deploying and deleting resources. This module is loaded at first use.
import type { ResourcePlan } from '../../api/resources.js';
import { announceDelete, endDelete } from '../../core/apps/resources/deletion.js';
import { endDeploy, otherValuesFor, stampOf, toBeDeleted } from '../../core/apps/resources/deploy.js';
import { afterMoves, movesFor } from '../../core/apps/resources/moves.js';
import { sharerOf } from '../../core/apps/resources/objects.js';
import { type Pins, recordPins } from '../../core/apps/resources/provider-pins.js';
import { protectedOf, protectionOf } from '../../core/apps/resources/protection.js';
import {
  resourceKey,
  type ResourceDeploy,
  type ResourceRecord,
  resourcesOf,
} from '../../core/apps/resources/records.js';
import { announceChange, importResource, moveResources, recordResource } from '../../core/apps/resources/steps.js';
import type { Decide } from '../../core/decision.js';
import { type Declarations, faultAt } from '../../manifest/declarations.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import { valueOf } from '../http/http-error.js';
import { choosePackages, type Wishes } from '../providers/choose.js';
import type { ProviderPackages } from '../providers/packages.js';
import { changesOf } from './changes.js';
import {
  adopt,
  afterFailure,
  lacksConsent,
  destroy,
  execute,
  type Execution,
  isSettled,
  keep,
  unconfirmed,
} from './execution.js';
import { briefly, ManifestError, type Problem, problemsOf, rethrowFor } from './faults.js';
import { inOrder } from './in-order.js';
import type { WriteLine } from './journal.js';
import { whyNeeded } from './lifecycle.js';
import { orderOf } from './order.js';
import type { PluginOptions } from './plugin-options.js';
import { Plugins } from './plugins.js';
import { describeProblems, type Planning, preview, type Step, subjectOf } from './preview.js';
import { Scope, textOf } from './scope.js';

export interface Job {
  readonly app: string;
  readonly engine: Engine;
  readonly plugins: PluginOptions | undefined;
  readonly packages: ProviderPackages | undefined;
  readonly logger: Logger;
  /** Nothing more is committed after it, since the state may by then be another server's. */
  readonly signal: AbortSignal;
  /** Stops the plugins, with `signal` or before it. What they say that they have done is then still committed. */
  readonly stopped?: AbortSignal;
}

async function commit<Value>({ engine, signal }: Job, decide: Decide<Value>): Promise<Value> {
  signal.throwIfAborted();
  return valueOf(await engine.record(decide));
}

async function withPlugins<Result>(job: Job, use: (plugins: Plugins) => Promise<Result>): Promise<Result> {
  const plugins = new Plugins(job.plugins, job.app, job.logger, job.stopped ?? job.signal, job.packages);
  return use(plugins).finally(() => plugins.close());
}

function planningFor(
  { app, engine }: Job,
  declarations: Declarations,
  plugins: Plugins,
  pins: Pins,
): Promise<Planning & Pick<Execution, 'records'>> {
  return engine.read((state) => {
    const stored = resourcesOf(state, app);
    const moves = movesFor(stored, declarations);
    const records = new Map(afterMoves(stored, moves).map((record) => [record.name, record]));
    const scope = new Scope(otherValuesFor(state, app, declarations));
    plugins.mask = (line) => scope.mask(line, 'all');
    const protectedElsewhere = [...new Set(stored.map(({ provider }) => provider.name))]
      .flatMap((provider) => protectedOf(state, provider))
      .filter((record) => record.app !== app);
    return { app, declarations, plugins, pins, moves, records, protectedElsewhere, scope };
  });
}

/** By name, the key of another resource that has the same object and goes on having it. */
function sharersOf(
  { engine }: Job,
  { moves }: Planning,
  records: readonly ResourceRecord[],
): Promise<Map<string, string>> {
  const storedName = (name: string): string => [...moves].find(([, to]) => to === name)?.[0] ?? name;
  const going = records.map((record) => ({ ...record, name: storedName(record.name) }));
  const isGoing = (other: ResourceRecord): boolean =>
    going.some(({ app, name }) => other.app === app && other.name === name);
  return engine.read(
    (state) =>
      new Map(
        going.flatMap((record, at) => {
          const sharer = sharerOf(state, record, isGoing);
          return sharer ? [[records[at]!.name, resourceKey(sharer.app, sharer.name)]] : [];
        }),
      ),
  );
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
    const records = [...planning.records.values()];
    const leaving = toBeDeleted(records, declarations);
    try {
      const steps = await preview(planning);
      const replaced = steps.filter(({ action }) => action === 'replace');
      const going = [...leaving, ...replaced.map(({ resource }) => planning.records.get(resource.name)!)];
      const changes = await changesOf(planning, steps, leaving, await sharersOf(job, planning, going));
      const protection = await job.engine.read((state) => protectionOf(state, leaving));
      const isKept = ({ name }: ResourceRecord): boolean =>
        changes.some((change) => change.suggestedMovedFrom === name || (change.name === name && change.sharedWith));
      const refusal =
        protection ??
        leaving
          .filter((record) => !isKept(record))
          .map((record) => whyNeeded(planning, steps, record))
          .find(Boolean);
      if (refusal) {
        const hints = changes.filter((change) => change.suggestedMovedFrom).map(({ name, note }) => `${name}: ${note}`);
        return { failure: [refusal, ...hints].join('\n') };
      }
      const isQuiet = planning.moves.size === 0 && steps.every((step) => isSettled(planning, step));
      return { changes, providers, settled: isQuiet ? stampOf(records) : undefined };
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error;
      return { failure: describeProblems(planning, error.problems) };
    }
  });
}

/** Throws a `ManifestError` if the deploy is not to begin. */
async function check(execution: Execution): Promise<Step[]> {
  const steps = await preview(execution);
  const refused = steps.filter((step) => lacksConsent(execution, step));
  if (refused.length > 0) throw unconfirmed(refused.map(({ resource }) => resource));
  return steps;
}

/** Moves and imports come first, so that no replacement deletes what one of them names. */
async function takeOver(execution: Execution, steps: readonly Step[]): Promise<void> {
  if (execution.moves.size > 0) await execution.move().catch(rethrowFor({ path: ['resources'], with: {} }));
  for (const [from, to] of execution.moves) execution.writeLine('step', to, `moved from ${from}`);
  for (const step of steps.filter(({ isImported, plan }) => isImported && plan)) {
    await adopt(execution, step).catch(rethrowFor(subjectOf(step.resource)));
  }
}

/** A failure stops only what depends on the resource. */
async function executeAll(execution: Execution, steps: readonly Step[]): Promise<void> {
  const waits = await orderOf(execution, steps);
  const problems: Problem[] = [];
  await inOrder(
    execution.declarations.resources,
    ({ name }) => waits.get(name)!,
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
    const steps = await check(execution);
    const isChanging = steps.some(({ action }) => action !== 'none');
    hasBegun = isChanging || execution.moves.size > 0 || steps.some(({ isImported }) => isImported);
    await takeOver(execution, steps);
    await (isChanging ? executeAll(execution, steps) : Promise.all(steps.map((step) => keep(execution, step))));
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
  { id, declarations, confirmed, halfMade, versions }: ResourceDeploy,
  writeLine: WriteLine,
): Promise<void> {
  const { app } = job;
  const chosen = await choosePackages({ ...job, signal: job.stopped ?? job.signal }, declarations, { versions });
  if (job.stopped?.aborted) return;
  if ('failure' in chosen) return commit(job, (state) => endDeploy(state, app, id, chosen.failure));
  if (chosen.pins.size > 0) await commit(job, (state) => recordPins(state, app, id, chosen.pins));
  let hasFailedChange = false;
  const failure = await withPlugins(job, async (plugins) =>
    failureOf({
      ...(await planningFor(job, declarations, plugins, chosen.pins)),
      confirmed,
      halfMade,
      writeLine,
      announce(draft) {
        job.stopped?.throwIfAborted();
        return commit(job, (state, context) => announceChange(state, id, draft, context));
      },
      adopt: (draft) => commit(job, (state, context) => importResource(state, id, draft, context)),
      move: () => commit(job, (state) => moveResources(state, app, id)),
      record(draft) {
        hasFailedChange ||= draft.problem !== undefined;
        return commit(job, (state, context) => recordResource(state, draft, context));
      },
    }),
  );
  // A deploy that was stopped between two steps is for the next server to go on with.
  if (failure !== undefined && job.stopped?.aborted && !hasFailedChange) return;
  await commit(job, (state) => endDeploy(state, app, id, failure));
}

/** None of these depends on another. */
export async function remove(job: Job, records: readonly ResourceRecord[]): Promise<void> {
  // Readers see the problem, and a provider may quote its settings.
  const scope = new Scope(new Map());
  for (const { provider } of records) scope.hide(provider.config);
  await withPlugins(job, (plugins) => {
    plugins.mask = (line) => scope.mask(line, 'all');
    return inOrder(
      records,
      () => [],
      async ({ app, name }) => {
        if (plugins.stopCause) return false;
        const record = await commit(job, (state, context) => announceDelete(state, app, name, context));
        if (!record) return true;
        const failed = await destroy(plugins, record).then(
          () => undefined,
          (error: unknown) =>
            afterFailure(plugins, record, error, `could not be deleted: ${plugins.mask(briefly(error))}`),
        );
        await commit(job, (state, context) =>
          endDelete(state, { app, name, failed, wasStopped: !!plugins.stopCause }, context),
        );
        return true;
      },
    );
  });
}
