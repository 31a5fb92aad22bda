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
import { type HostedProvider, type Plan, type ResourceState, UNKNOWN } from '../../plugin/index.js';
import { hasUnknown, isRecord, mapValues, own } from '../../plugin/values/value.js';
import { rethrowFor, ManifestError, type Problem, problemsOf, type Subject, throwIfRefused } from './faults.js';
import { inOrder } from './in-order.js';
import { MissingPlugin, type Plugins } from './plugins.js';
import type { Scope } from './scope.js';

/** What planning works with. */
export interface Planning {
  readonly app: string;
  readonly declarations: Declarations;
  readonly records: ReadonlyMap<string, ResourceRecord>;
  readonly plugins: Plugins;
  /** The packages of the providers that have a source. */
  readonly pins: Pins;
  readonly scope: Scope;
}

export interface Step {
  readonly resource: Resource;
  readonly action: Exclude<Plan['action'], 'delete'>;
  readonly setup: ProviderSetup;
  readonly provider: HostedProvider;
  readonly version?: string;
  /** Absent while the provider's own settings are unknown. */
  readonly plan?: Plan;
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
  const blame = (error: unknown): never => {
    if (declared) rethrowFor(subject)(error);
    const causes = problemsOf(error, subject).map((problem) => `${problem.path.join('.')}: ${problem.cause}`);
    throw new ManifestError(causes.map((cause) => ({ path, cause })));
  };
  if (!hasUnknown(setup.config)) await plugins.configured(setup).catch(blame);
  else throwIfRefused(await started.provider.validateProvider(setup.config, plugins.asking()), subject);
  return { setup, ...started };
}

/** Plans one resource, whose dependencies are in the scope, and puts it there as planned. */
export async function planStep(planning: Planning, resource: Resource): Promise<Step> {
  const { records, plugins, scope } = planning;
  const { name, type } = resource;
  const started = await providerFor(planning, resource);
  const { provider, setup } = started;
  const schema = own(provider.schema.resources, type) ?? null;
  const filled = scope.fill(resource.with, ['resources', name, 'with']);
  // Without a schema a block cannot be told from a map. Terraform 0.11 sent both as a list of mappings.
  const config = schema ? filled : mapValues(filled, (value) => (isRecord(value) ? [value] : value));
  const record = records.get(name);
  const stored = (record?.object ?? null) as ResourceState | null;
  const isRetyped = stored !== null && stored.type !== type;

  if (hasUnknown(setup.config)) {
    throwIfRefused(await provider.validateResource(type, config, plugins.asking()), subjectOf(resource));
    scope.set(name, { type, schema, values: UNKNOWN });
    return { ...started, resource, action: !stored ? 'create' : isRetyped || stored.tainted ? 'replace' : 'update' };
  }
  const prior = stored && !isRetyped ? await provider.read(stored, plugins.asking()) : null;
  const plan = await provider.plan(type, prior, config, plugins.asking());
  if (isRetyped) await plugins.configured(record!.provider);
  scope.set(name, { type, schema, values: plan.planned ?? UNKNOWN });
  return { ...started, resource, plan, action: isRetyped ? 'replace' : (plan.action as Step['action']) };
}

async function checkProvisioners({ plugins, scope }: Planning, resource: Resource): Promise<void> {
  for (const step of provisionersOf(resource)) {
    const config = scope.fill(step.with, [...step.path, 'with']);
    const diagnostics = await plugins
      .withProvisioner(step.type, (provisioner) => provisioner.validate(config, plugins.asking()))
      .catch(rethrowFor(step));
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

/** As the faults of a manifest are told: a heading, then `FILE:LINE: KEY: CAUSE` for each. */
export function describeProblems({ declarations, scope }: Planning, problems: readonly Problem[]): string {
  const faults = problems.map(({ path, cause }) => faultAt(declarations, path, scope.mask(cause, 'all')));
  // The resources of one provider all report its faults.
  const distinct = new Map(faults.map((fault) => [JSON.stringify(fault), fault]));
  return describeFaults(
    declarations.file ?? 'skep.yaml',
    [...distinct.values()].sort((a, b) => a.line - b.line),
  );
}
