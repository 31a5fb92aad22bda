// The calls that change things. Each is announced in the store before it is made, and its result committed after.
import { isDeepStrictEqual } from 'node:util';
import { namesIn } from '../../core/apps/resources/objects.js';
import type { ResourceDeploy, ResourceRecord } from '../../core/apps/resources/records.js';
import type { Draft } from '../../core/apps/resources/steps.js';
import { dependenciesOf, type Resource } from '../../manifest/declarations.js';
import { ApplyError, PluginError } from '../../plugin/host/errors.js';
import type { ResourceState } from '../../plugin/host/state.js';
import { writtenIn } from './changes.js';
import { briefly, ManifestError, problemsOf } from './faults.js';
import type { WriteLine } from './journal.js';
import type { Plugins } from './plugins.js';
import { type Planning, planStep, provisionersOf, type Step, subjectOf } from './preview.js';

const STAGES = { create: 'creating', update: 'updating', replace: 'replacing' } as const;
const DONE = { create: 'created', update: 'updated', replace: 'replaced' } as const;

export interface Execution extends Planning, Pick<ResourceDeploy, 'confirmed' | 'halfMade'> {
  readonly records: Map<string, ResourceRecord>;
  readonly writeLine: WriteLine;
  /** Commits that a change is about to be made. Throws if none may be, and names a resource with the same object. */
  announce(draft: Draft): Promise<string | undefined>;
  adopt(draft: Draft): Promise<void>;
  move(): Promise<void>;
  record(draft: Draft): Promise<void>;
}

/** How a failed change leaves a resource. A provider that was stopped may have made more than it says. */
export function afterFailure(plugins: Plugins, draft: Draft, error: unknown, problem: string): Draft {
  const object = error instanceof ApplyError ? error.state : draft.object;
  const { stopCause } = plugins;
  const isUnsure = stopCause !== undefined || (error instanceof PluginError && error.diagnostics.length === 0);
  return {
    ...draft,
    object,
    stage: isUnsure ? 'interrupted' : 'failed',
    problem: stopCause === undefined ? problem : `${stopCause}, so the provider was stopped: ${problem}`,
  };
}

/** Deletes an object with the provider that made it. */
export async function destroy(plugins: Plugins, { provider: setup, type, object }: Draft): Promise<void> {
  if (!object) return;
  const { provider } = await plugins.configured(setup);
  const prior = await provider.read(object as ResourceState);
  await provider.apply(await provider.plan(type, prior, null));
}

function draftOf({ app, declarations }: Planning, { resource, setup, version, plan, schema }: Step): Draft {
  const attributes = schema?.attributes ?? {};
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
    protect: resource.protect || undefined,
  };
}

/** Whether a resource needs no change, and its provider and the manifest describe it as its record does. */
export function isSettled(planning: Planning, step: Step): boolean {
  const record = planning.records.get(step.resource.name);
  if (step.action !== 'none' || !record) return false;
  const { since, formerly, ...stored } = record;
  // Earlier releases kept no identity, and an upgrade must not make for a new revision.
  const plain = (draft: Draft): unknown =>
    JSON.parse(JSON.stringify({ ...draft, object: { ...draft.object, identity: undefined } }));
  return isDeepStrictEqual(plain(stored), plain(draftOf(planning, step)));
}

/** Records an imported object as it was found. Nothing in the manifest has been written to it yet. */
export async function adopt(execution: Execution, step: Step): Promise<void> {
  const draft = { ...draftOf(execution, step), written: [] };
  await execution.adopt(draft);
  execution.records.set(draft.name, { ...draft, since: '' });
  execution.writeLine('step', draft.name, 'imported');
}

export async function keep(execution: Execution, step: Step): Promise<void> {
  if (!isSettled(execution, step)) await execution.record(draftOf(execution, step));
}

/** Replaces a resource whose old object another still has. That stays, and stays recorded if no new one comes about. */
async function createBeside({ provider, resource, config }: Step, old: object | null): Promise<ResourceState | null> {
  try {
    return await provider.apply(await provider.plan(resource.type, null, config));
  } catch (error) {
    throw error instanceof ApplyError && !error.state ? new ApplyError(error, old as ResourceState) : error;
  }
}

/**
 * Providers on Terraform's older SDK answer a failed update with the planned values, as if it had worked. Recorded, a new
 * name that was refused as taken would make somebody else's object this resource's. So the old one is looked for first.
 */
async function afterFailedUpdate({ provider, plan }: Step, error: unknown): Promise<unknown> {
  if (!(error instanceof ApplyError) || !error.state) return error;
  const [told, prior] = [error.state, plan!.prior!];
  if (!plan!.changes.some(({ name }) => isDeepStrictEqual(told.values[name], plan!.planned![name]))) return error;
  const found = await provider.read(prior).catch(() => (told.values.id === prior.values.id ? prior : null));
  return found ? new ApplyError(error, found) : error;
}

async function makeChange(execution: Execution, step: Step, action: keyof typeof STAGES): Promise<void> {
  const { plugins, scope, writeLine } = execution;
  const { resource, provider, schema } = step;
  const { name, type } = resource;
  const old = execution.records.get(name);
  const isRetyped = old?.object != null && old.type !== type;
  const wanted = { ...draftOf(execution, step), stage: STAGES[action] };
  const planned = action === 'update' ? undefined : namesIn(step.plan!.planned ?? {});
  // Until the change is made, the object holds what was written for it before.
  const written = wanted.written.filter((attribute) => old?.written.includes(attribute));
  let draft: Draft = isRetyped ? { ...old, stage: wanted.stage, problem: undefined } : { ...wanted, written, planned };
  let subject = subjectOf(resource);
  const record = (next: Draft): Promise<void> => execution.record((draft = next));

  const sharer = await execution.announce(draft);
  writeLine('step', name, wanted.stage);
  if (sharer) writeLine('step', name, `its old object stays, since ${sharer} has it too`);
  try {
    if (isRetyped) {
      if (!sharer) await destroy(plugins, draft);
      await record({ ...wanted, planned });
    }
    const made = await (sharer ? createBeside(step, draft.object) : provider.apply(step.plan!));
    if (!made) throw new Error('the provider returned no object');
    scope.set(name, { type, schema, values: made.values });
    const provisioners = action === 'update' ? [] : provisionersOf(resource);
    // Unless its provisioners all succeed, the next apply replaces it.
    if (provisioners.length > 0) await record({ ...wanted, object: { ...made, tainted: true } });
    for (const provisioner of provisioners) {
      subject = provisioner;
      writeLine('step', name, `running ${provisioner.type}`);
      const config = scope.fill(provisioner.with, [...provisioner.path, 'with']);
      const onOutput = (line: string): void => writeLine('output', name, scope.mask(line, 'sensitive'));
      await plugins.provision(provisioner.type, config, made, onOutput);
    }
    await record({ ...wanted, object: made, stage: 'ready' });
    writeLine('step', name, DONE[action]);
  } catch (thrown) {
    const error = action === 'update' ? await afterFailedUpdate(step, thrown) : thrown;
    await record(afterFailure(plugins, draft, error, scope.mask(briefly(error), 'all')));
    writeLine('step', name, draft.stage);
    throw new ManifestError(
      plugins.stopCause ? [{ path: subject.path, cause: draft.problem! }] : problemsOf(error, subject),
    );
  }
}

/**
 * Whether a replacement was not confirmed. Replacing what an interrupted creation left needs no confirmation, since the
 * plan showed a creation.
 */
export function lacksConsent({ confirmed, halfMade }: Execution, { action, resource, plan }: Step): boolean {
  const isLeftOver = plan?.prior?.tainted && halfMade?.includes(resource.name);
  return action === 'replace' && !confirmed.includes(resource.name) && !isLeftOver;
}

/** Brings one resource to what the manifest says. It is planned again, now that what it depends on is known. */
export async function execute(execution: Execution, resource: Resource): Promise<void> {
  const step = await planStep(execution, resource);
  if (step.isImported) await adopt(execution, step);
  if (step.action === 'none') return keep(execution, step);
  if (lacksConsent(execution, step)) throw unconfirmed([resource]);
  await makeChange(execution, step, step.action);
}

export function unconfirmed(resources: readonly Resource[]): ManifestError {
  const cause = 'must be replaced, which was not confirmed: see skep plan, then apply with --yes';
  return new ManifestError(resources.map(({ name }) => ({ path: ['resources', name], cause })));
}
