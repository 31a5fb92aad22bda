// What a manifest's resources need done, found without changing anything.
import type { Pins } from '../../core/apps/resources/provider-pins.js';
import type { ProviderSetup, ResourceRecord } from '../../core/apps/resources/records.js';
import {
  type Declarations,
  dependenciesOf,
  faultAt,
  parseReference,
  providerNameOf,
  type Resource,
} from '../../manifest/declarations.js';
import { describeFaults } from '../../manifest/faults.js';
import type { Config } from '../../plugin/host/hosted-plugin.js';
import type { Plan } from '../../plugin/host/plan.js';
import type { ResourceState } from '../../plugin/host/state.js';
import { writeOnlyValues } from '../../plugin/values/attributes.js';
import type { Schema } from '../../plugin/values/schema.js';
import { hasUnknown, isRecord, mapValues, UNKNOWN } from '../../plugin/values/value.js';
import {
  rethrowAsOutside,
  rethrowFor,
  ManifestError,
  type Problem,
  problemsOf,
  type Subject,
  throwIfRefused,
} from './faults.js';
import type { NumberedPlan } from './host/calls.js';
import type { RemoteProvider } from './host/remote-provider.js';
import { checkIgnored, checkStep, importFor, protectedLosses, takeOvers } from './lifecycle.js';
import { inOrder } from './in-order.js';
import { MissingPlugin, type Plugins } from './plugins.js';
import { checkReferences } from './references.js';
import type { Scope } from './scope.js';

/** What planning works with. */
export interface Planning {
  readonly app: string;
  readonly declarations: Declarations;
  /** As they are once the `moves` have been made. */
  readonly records: ReadonlyMap<string, ResourceRecord>;
  /** Those of other apps, whose objects may lie in this app's. */
  readonly protectedElsewhere: readonly ResourceRecord[];
  /** The new names, by the old. */
  readonly moves: ReadonlyMap<string, string>;
  readonly plugins: Plugins;
  /** The packages of the providers that have a source. */
  readonly pins: Pins;
  readonly scope: Scope;
}

export interface Step {
  readonly resource: Resource;
  readonly action: Exclude<Plan['action'], 'delete'>;
  readonly setup: ProviderSetup;
  readonly provider: RemoteProvider;
  readonly schema: Schema | null;
  readonly config: Config;
  /** The plan starts from an object that has no record yet. */
  readonly isImported: boolean;
  readonly warnings: readonly string[];
  readonly version?: string;
  /** Absent while the provider's own settings are unknown, or the id to import is. */
  readonly plan?: NumberedPlan;
}

export function subjectOf(resource: Resource): Subject {
  return { path: ['resources', resource.name], with: resource.with };
}

export function provisionersOf(resource: Resource): (Subject & Resource['provisioners'][number])[] {
  return resource.provisioners.map((step, at) => ({ ...step, path: ['resources', resource.name, 'provisioners', at] }));
}

async function providerFor(
  planning: Planning,
  resource: Resource,
): Promise<Pick<Step, 'setup' | 'provider' | 'version'>> {
  const { declarations, plugins, scope } = planning;
  const name = providerNameOf(resource.type);
  const declared = declarations.providers.find((provider) => provider.name === name);
  const path = declared ? ['providers', name] : ['resources', resource.name, 'type'];
  const setup = {
    name,
    constraint: declared?.version,
    package: planning.pins.get(name),
    config: scope.fill(declared?.with ?? {}, [...path, 'with']),
  };
  const started = await plugins.started(setup).catch((error: unknown) => {
    if (!(error instanceof MissingPlugin && error.isOnlyVersion)) throw error;
    throw new ManifestError([{ path: [...path, 'version'], cause: error.message }]);
  });
  const subject = { path: ['providers', name], with: declared?.with ?? {} };
  checkReferences(scope, started.provider.settings, subject);
  const blame = (error: unknown): never => {
    if (declared || problemsOf(error, subject)[0]?.isOutside) rethrowFor(subject)(error);
    const causes = problemsOf(error, subject).map((problem) => `${problem.path.join('.')}: ${problem.cause}`);
    throw new ManifestError(causes.map((cause) => ({ path, cause })));
  };
  if (!hasUnknown(setup.config)) await plugins.configured(setup).catch(blame);
  else throwIfRefused(await started.provider.validateProvider(setup.config), subject);
  return { setup, ...started };
}

async function plannedStep(planning: Planning, resource: Resource): Promise<Step> {
  const { records, plugins, scope } = planning;
  const [{ name, type }, subject] = [resource, subjectOf(resource)];
  const started = await providerFor(planning, resource);
  const { provider, setup } = started;
  const schema = await provider.schemaOf(type);
  const filled = scope.fill(resource.with, ['resources', name, 'with']);
  if (schema) scope.hide(writeOnlyValues(schema, filled));
  checkIgnored(resource, schema);
  const warnings = checkReferences(scope, schema, subject);
  // Without a schema a block cannot be told from a map. Terraform 0.11 sent both as a list of mappings.
  const config = schema ? filled : mapValues(filled, (value) => (isRecord(value) ? [value] : value));
  const record = records.get(name);
  const stored = (record?.object ?? null) as ResourceState | null;
  const isRetyped = stored !== null && stored.type !== type;
  const isImported = !stored && resource.import !== undefined;
  const step = { ...started, resource, schema, config, isImported, warnings };

  const imported = isImported ? await importFor(scope, step) : null;
  if (hasUnknown(setup.config) || imported === UNKNOWN) {
    throwIfRefused(await provider.validateResource(type, config), subject);
    return { ...step, action: !stored && !isImported ? 'create' : isRetyped || stored?.tainted ? 'replace' : 'update' };
  }
  const prior = stored && !isRetyped ? await provider.read(stored).catch(rethrowAsOutside(subject)) : imported;
  const plan = await provider.plan(type, prior, config, resource.ignoreChanges);
  if (isRetyped) await plugins.configured(record!.provider);
  return { ...step, plan, action: isRetyped ? 'replace' : (plan.action as Step['action']) };
}

/** Plans one resource, whose dependencies are in the scope, and puts it there as planned. */
export async function planStep(planning: Planning, resource: Resource): Promise<Step> {
  const step = await plannedStep(planning, resource);
  checkStep(planning, step);
  planning.scope.set(resource.name, {
    type: resource.type,
    schema: step.schema,
    values: step.plan?.planned ?? UNKNOWN,
  });
  return step;
}

async function checkProvisioners({ plugins, scope }: Planning, resource: Resource): Promise<void> {
  for (const step of provisionersOf(resource)) {
    const config = scope.fill(step.with, [...step.path, 'with']);
    const diagnostics = await plugins.validateProvisioner(step.type, config).catch(rethrowFor(step));
    throwIfRefused(diagnostics, step);
  }
}

/** Every resource's step, in the manifest's order. Throws a `ManifestError` with all that is wrong. */
export async function preview(planning: Planning): Promise<Step[]> {
  const { declarations, scope } = planning;
  const steps = new Map<string, Step>();
  const problems: Problem[] = [];
  await inOrder(
    declarations.resources,
    (resource) => dependenciesOf(resource, declarations),
    async (resource) => {
      try {
        const step = await planStep(planning, resource);
        steps.set(resource.name, step);
        if (step.action === 'create' || step.action === 'replace') await checkProvisioners(planning, resource);
      } catch (error) {
        problems.push(...problemsOf(error, subjectOf(resource)));
      }
      return steps.has(resource.name);
    },
  );
  for (const check of [takeOvers, protectedLosses]) problems.push(...(await check(planning, [...steps.values()])));
  for (const { reference, path } of declarations.uses) {
    try {
      if (scope.has(parseReference(reference)!.name)) scope.valueOf(reference, path);
    } catch (error) {
      problems.push(...problemsOf(error, { path, with: {} }));
    }
  }
  if (problems.length > 0) throw new ManifestError(problems);
  return declarations.resources.map(({ name }) => steps.get(name)!);
}

/** The manifest's faults, as those are always told, and then each failure of a plugin, once for all that it concerns. */
export function describeProblems({ declarations, scope }: Planning, problems: readonly Problem[]): string {
  const faults = problems
    .filter(({ isOutside }) => !isOutside)
    .map(({ path, cause }) => faultAt(declarations, path, scope.mask(cause, 'all')));
  // The resources of one provider all report its faults.
  const distinct = [...new Map(faults.map((fault) => [JSON.stringify(fault), fault])).values()];
  const failures = new Map<string, Set<unknown>>();
  for (const { path, cause } of problems.filter(({ isOutside }) => isOutside)) {
    failures.set(cause, (failures.get(cause) ?? new Set()).add(path[1]));
  }
  const lines = [...failures].map(([cause, names]) => `${[...names].join(', ')}: ${scope.mask(cause, 'all')}`);
  return [
    ...(distinct.length > 0
      ? [
          describeFaults(
            declarations.file ?? 'skep.yaml',
            distinct.sort((a, b) => a.line - b.line),
          ),
        ]
      : []),
    ...(lines.length > 0 ? ['a provider failed, so nothing was applied', ...lines] : []),
  ].join('\n');
}
