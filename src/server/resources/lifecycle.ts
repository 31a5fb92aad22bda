// What `import`, `moved_from`, `protect` and `ignore_changes` mean for a plan.
import { setImmediate } from 'node:timers/promises';
import { areApart, asksFor, isLocating, liesIn, namesIn } from '../../core/apps/resources/objects.js';
import { resourceKey, type ResourceRecord } from '../../core/apps/resources/records.js';
import { parseReference, type Resource } from '../../manifest/declarations.js';
import { quote } from '../../manifest/faults.js';
import { referencesIn } from '../../manifest/late-values.js';
import { nearest } from '../../manifest/names.js';
import type { ResourceState } from '../../plugin/host/state.js';
import { sameValue } from '../../plugin/values/equality.js';
import { blockType, type Schema, typeAt } from '../../plugin/values/schema.js';
import { child, hasUnknown, UNKNOWN, type Value } from '../../plugin/values/value.js';
import { ManifestError, type Problem, problemsOf } from './faults.js';
import type { Planning, Step } from './preview.js';
import { type Scope, textOf } from './scope.js';
import { typeWithin, typeUnder } from './types.js';

function refuse({ name }: Resource, key: string, cause: string): never {
  throw new ManifestError([{ path: ['resources', name, key], cause }]);
}

export function checkIgnored(resource: Resource, schema: Schema | null): void {
  if (!schema || resource.ignoreChanges === 'all') return;
  for (const path of resource.ignoreChanges ?? []) {
    const { type, steps } = typeWithin(blockType(schema), path);
    const key = path[steps];
    // A list of blocks needs no index.
    if (key === undefined || (steps > 0 && typeUnder(type, key) !== 'dynamic')) continue;
    const similar = type[0] === 'object' ? nearest(key, Object.keys(type[1] as object)) : undefined;
    const hint = similar?.close ? `; did you mean "${similar.name}"?` : '';
    refuse(resource, 'ignore_changes', `a ${resource.type} has no attribute ${quote(path.join('.'))}${hint}`);
  }
}

/** The object that `import` names, or `UNKNOWN` while its id or its provider's settings are. */
export async function importFor(
  scope: Scope,
  { resource, provider, setup }: Pick<Step, 'resource' | 'provider' | 'setup'>,
): Promise<ResourceState | typeof UNKNOWN> {
  const path = ['resources', resource.name];
  const id = scope.fill({ import: resource.import! }, path).import as Value;
  if (hasUnknown([id, setup.config])) return UNKNOWN;
  const found = await provider.import(resource.type, textOf(id)).catch((error: unknown) => {
    const problems = problemsOf(error, { path, with: {} });
    throw new ManifestError(problems.map((problem) => ({ ...problem, path: [...path, 'import'] })));
  });
  // Some providers bring related objects along.
  return found.find(({ type }) => type === resource.type) ?? refuse(resource, 'import', `names no ${resource.type}`);
}

/** Refuses a replacement of what is protected, or of what was imported or moved in order to keep it. */
export function checkStep({ records, moves }: Planning, { resource, action, plan, isImported, setup }: Step): void {
  const record = records.get(resource.name);
  if (
    action === 'create' &&
    record?.object &&
    (resource.protect ?? record.protect) &&
    areApart(record.provider, setup)
  ) {
    const remedy = 'Check them. To make a new object there and leave the old one, write "protect: false"';
    refuse(resource, 'protect', `it is protected, but its provider's new settings do not lead to it. ${remedy}`);
  }
  if (action !== 'replace') return;
  const causes = plan?.changes.filter(({ forcesReplacement }) => forcesReplacement).map(({ name }) => name) ?? [];
  const isRetyped = record !== undefined && record.type !== resource.type;
  const why = isRetyped
    ? 'its type differs'
    : causes.length > 0
      ? `${causes.join(', ')} would change`
      : 'its creation did not finish';
  if (isImported) {
    const remedy = 'Write what the object has, or list the difference under ignore_changes';
    refuse(resource, 'import', `the object would be replaced at once, since ${why}. ${remedy}`);
  }
  if (isRetyped && [...moves.values()].includes(resource.name)) {
    refuse(
      resource,
      'moved_from',
      `names a ${record.type}, which cannot become a ${resource.type}. Use import instead`,
    );
  }
  // Only `protect: false` lifts it at once, and not a manifest from before it was protected.
  if (resource.protect ?? record?.protect) {
    refuse(
      resource,
      'protect',
      `it is protected, but would be replaced since ${why}. To allow that, write "protect: false"`,
    );
  }
}

/** The app's resources whose objects lie in this one's, or that their provider reaches through it. */
export function heldBy({ declarations, records }: Planning, outer: ResourceRecord): ResourceRecord[] {
  const isOuter = (reference: string): boolean => parseReference(reference)?.name === outer.name;
  const providers = declarations.providers.filter((provider) =>
    Object.entries(provider.with).some(([key, value]) => isLocating(key) && referencesIn(value).some(isOuter)),
  );
  return [...records.values()].filter(
    (record) => record.object && (liesIn(record, outer) || providers.some(({ name }) => name === record.provider.name)),
  );
}

/** Why this record cannot be deleted, if an object that the manifest keeps lies in its own. */
export function whyNeeded({ app }: Planning, steps: readonly Step[], outer: ResourceRecord): string | undefined {
  const inner = steps.find(({ resource, setup, plan }) =>
    liesIn({ ...resource, app, provider: setup, object: { values: namesIn(plan?.planned ?? {}) } }, outer),
  )?.resource.name;
  const keeping = `To keep the object of ${outer.name} without skep, run: skep resources forget ${app}/${outer.name}`;
  return inner && `${outer.name} holds ${inner}, which stays in the manifest, so it cannot be deleted. ${keeping}`;
}

/** A fault for each protected object that would be lost with one that is replaced. */
export async function protectedLosses(planning: Planning, steps: readonly Step[]): Promise<Problem[]> {
  const { declarations, records, protectedElsewhere } = planning;
  const problems: Problem[] = [];
  for (const { resource } of steps.filter(({ action }) => action === 'replace')) {
    await setImmediate();
    const outer = records.get(resource.name)!;
    const guarded = [
      ...heldBy(planning, outer).filter(
        ({ name, protect }) => declarations.resources.find((declared) => declared.name === name)?.protect ?? protect,
      ),
      ...protectedElsewhere.filter((record) => liesIn(record, outer)),
    ];
    for (const key of guarded.map(({ app, name }) => (app === planning.app ? name : resourceKey(app, name)))) {
      const cause = `would be replaced, but holds ${key}, which is protected. To allow that, give ${key} "protect: false"`;
      problems.push({ path: ['resources', resource.name], cause });
    }
  }
  return problems;
}

/** Whether the object that a step is to make has the names of a record's. */
export function askingOf(
  { app }: Planning,
  { resource, setup, plan, action }: Step,
): (record: ResourceRecord) => boolean {
  // The plan of an update has the id of before, also where a new name will change it.
  const planned = namesIn({ ...plan?.planned, ...(action === 'update' && { id: null }) });
  const wanted = { ...resource, app, provider: setup, planned };
  return (record) => asksFor(wanted, record);
}

/** A fault for each new object that is the one which another resource's replacement would delete. */
export async function takeOvers(planning: Planning, steps: readonly Step[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  const making = steps
    .filter(({ action }) => action === 'create' || action === 'replace')
    .map((step) => ({ ...step, isAskingFor: askingOf(planning, step) }));
  for (const { resource: old, plan, isAskingFor } of making.filter(({ action }) => action === 'replace')) {
    // Hundreds may be compared with hundreds, and the server has other work.
    await setImmediate();
    const record = planning.records.get(old.name)!;
    // If it makes the same object again, the other only shares that.
    const taker = isAskingFor(record) ? undefined : making.find((step) => step.isAskingFor(record));
    if (!taker) continue;
    const prior = plan?.prior?.type === taker.resource.type ? plan.prior : undefined;
    // Only the provider knows whether more than the names sets the two apart.
    const asKept = prior && (await taker.provider.plan(prior.type, prior, taker.config).catch(() => undefined));
    if (asKept?.action === 'replace' && record.provider.name !== 'local') continue;
    const remedy = `To keep it, add "moved_from: ${old.name}" and give the other resource a new name. Otherwise apply in two steps`;
    const cause = `names the object that replacing ${old.name} would delete. ${remedy}`;
    problems.push({ path: ['resources', taker.resource.name], cause });
  }
  return problems;
}

/** Whether all that is set and known of a new resource is as a record has it. */
function likenessTo({ resource, plan, schema }: Step): (record: ResourceRecord) => boolean {
  const whole = schema ? blockType(schema) : 'dynamic';
  const known = Object.keys(resource.with).filter((name) => plan && !hasUnknown(child(plan.planned, name)));
  return ({ object }) =>
    known.every((name) =>
      sameValue(typeAt(whole, name), child(plan!.planned, name), child((object as ResourceState).values, name)),
    );
}

/** For each new resource that looks like one of those that leave, the name of that one. */
export async function likelyMoves(
  planning: Planning,
  steps: readonly Step[],
  leaving: readonly ResourceRecord[],
): Promise<Map<string, string>> {
  const [likely, left] = [new Map<string, string>(), new Set(leaving.filter(({ object }) => object))];
  for (const testFor of [likenessTo, (step: Step) => askingOf(planning, step)]) {
    for (const step of steps) {
      const { name, type } = step.resource;
      if (left.size === 0 || step.action !== 'create' || likely.has(name) || planning.records.get(name)?.object)
        continue;
      await setImmediate();
      const record = [...left].filter((candidate) => candidate.type === type).find(testFor(step));
      if (record && left.delete(record)) likely.set(name, record.name);
    }
  }
  return likely;
}
