// The calls that change things. Each is announced in the store before it is made, and its result committed after.
import { isDeepStrictEqual } from 'node:util';
import type { ResourceDeploy, Stage } from '../../core/apps/resources/records.js';
import type { Draft } from '../../core/apps/resources/steps.js';
import { dependenciesOf, type Resource } from '../../manifest/declarations.js';
import { messageOf } from '../../platform/errors.js';
import { ApplyError, PluginError, type ResourceState } from '../../plugin/index.js';
import { own } from '../../plugin/values/value.js';
import { writtenIn } from './changes.js';
import { ManifestError, problemsOf } from './faults.js';
import type { WriteLine } from './journal.js';
import type { Plugins } from './plugins.js';
import { type Planning, planStep, provisionersOf, type Step, subjectOf } from './preview.js';

const STAGES = { create: 'creating', update: 'updating', replace: 'replacing' } as const;
const DONE = { create: 'created', update: 'updated', replace: 'replaced' } as const;

export interface Execution extends Planning {
  readonly confirmed: ResourceDeploy['confirmed'];
  readonly writeLine: WriteLine;
  /** Commits that a change is about to be made. Throws if none may be made any more. */
  announce(draft: Draft): Promise<void>;
  record(draft: Draft): Promise<void>;
}

/** How a failed change leaves a resource. */
export function afterFailure(draft: Draft, error: unknown, problem: string): Draft {
  const gaveNoAnswer = error instanceof PluginError && error.diagnostics.length === 0;
  const stage: Stage = gaveNoAnswer ? 'interrupted' : 'failed';
  return { ...draft, ...(error instanceof ApplyError && { object: error.state }), stage, problem };
}

/** Deletes an object with the provider that made it. */
export async function destroy(plugins: Plugins, { provider: setup, type, object }: Draft): Promise<void> {
  if (!object) return;
  const { provider } = await plugins.configured(setup);
  const prior = await provider.read(object as ResourceState, plugins.asking());
  await provider.apply(await provider.plan(type, prior, null, plugins.asking()), plugins.changing());
}

function draftOf({ app, declarations }: Planning, { resource, setup, version, plan, provider }: Step): Draft {
  const attributes = own(provider.schema.resources, resource.type)?.attributes ?? {};
  const dynamic = Object.keys(attributes).filter((name) => attributes[name]!.type === 'dynamic');
  return {
    app,
    name: resource.name,
    type: resource.type,
    provider: setup,
    providerVersion: version,
    object: plan!.prior,
    dynamic: dynamic.length > 0 ? dynamic : undefined,
    dependsOn: dependenciesOf(resource, declarations),
    written: writtenIn(resource),
    stage: 'ready',
  };
}

/** Whether a resource needs no change, and its provider and the manifest describe it as its record does. */
export function isSettled(planning: Planning, step: Step): boolean {
  if (step.action !== 'none') return false;
  const { since, ...stored } = planning.records.get(step.resource.name)!;
  const plain = (value: object): unknown => JSON.parse(JSON.stringify(value));
  return isDeepStrictEqual(plain(stored), plain(draftOf(planning, step)));
}

export async function keep(execution: Execution, step: Step): Promise<void> {
  if (!isSettled(execution, step)) await execution.record(draftOf(execution, step));
}

async function makeChange(execution: Execution, step: Step, action: keyof typeof STAGES): Promise<void> {
  const { plugins, scope, writeLine } = execution;
  const { resource, provider } = step;
  const { name, type } = resource;
  const old = execution.records.get(name);
  const isRetyped = old?.object != null && old.type !== type;
  const wanted = { ...draftOf(execution, step), stage: STAGES[action] };
  // Until the change is made, the object holds what was written for it before.
  const written = wanted.written.filter((attribute) => old?.written.includes(attribute));
  let draft: Draft = isRetyped ? { ...old, stage: wanted.stage, problem: undefined } : { ...wanted, written };
  let subject = subjectOf(resource);
  const record = (next: Draft): Promise<void> => execution.record((draft = next));

  await execution.announce(draft);
  writeLine('step', name, wanted.stage);
  try {
    if (isRetyped) await destroy(plugins, draft).then(() => record(wanted));
    const made = await provider.apply(step.plan!, plugins.changing());
    if (!made) throw new Error('the provider returned no object');
    scope.set(name, { type, schema: own(provider.schema.resources, type) ?? null, values: made.values });
    const provisioners = action === 'update' ? [] : provisionersOf(resource);
    // Unless its provisioners all succeed, the next apply replaces it.
    if (provisioners.length > 0) await record({ ...wanted, object: { ...made, tainted: true } });
    for (const provisioner of provisioners) {
      subject = provisioner;
      writeLine('step', name, `running ${provisioner.type}`);
      const config = scope.fill(provisioner.with, [...provisioner.path, 'with']);
      const onOutput = (line: string): void => writeLine('output', name, scope.mask(line, 'sensitive'));
      await plugins.withProvisioner(provisioner.type, (running) =>
        running.apply(config, { ...plugins.changing(), state: made, onOutput }),
      );
    }
    await record({ ...wanted, object: made, stage: 'ready' });
    writeLine('step', name, DONE[action]);
  } catch (error) {
    await record(afterFailure(draft, error, scope.mask(messageOf(error), 'all')));
    writeLine('step', name, draft.stage);
    throw new ManifestError(problemsOf(error, subject));
  }
}

/** Brings one resource to what the manifest says. It is planned again, now that what it depends on is known. */
export async function execute(execution: Execution, resource: Resource): Promise<void> {
  const step = await planStep(execution, resource);
  if (step.action === 'none') return keep(execution, step);
  if (step.action === 'replace' && !execution.confirmed.includes(resource.name)) throw unconfirmed([resource]);
  await makeChange(execution, step, step.action);
}

export function unconfirmed(resources: readonly Resource[]): ManifestError {
  const cause = 'must be replaced, which was not confirmed: see skep plan, then apply with --yes';
  return new ManifestError(resources.map(({ name }) => ({ path: ['resources', name], cause })));
}
