// A plan as users see it. Old providers mark nothing as sensitive, and a `random_string` may well be a password, so a
// value is shown only if it stands in the manifest anyway.
import type { AttributeChange, ResourceChange } from '../../api/resources.js';
import { isSameObject } from '../../core/apps/resources/objects.js';
import {
  isChanging,
  mayBeLost,
  mayExist,
  resourceKey,
  type ResourceRecord,
} from '../../core/apps/resources/records.js';
import { parseReference, type Resource } from '../../manifest/declarations.js';
import { referencesIn } from '../../manifest/late-values.js';
import type { Change } from '../../plugin/host/plan.js';
import type { ResourceState } from '../../plugin/host/state.js';
import { hasUnknown } from '../../plugin/values/value.js';
import { heldBy, likelyMoves } from './lifecycle.js';
import type { Planning, Step } from './preview.js';

export function writtenIn(resource: Resource): string[] {
  return Object.keys(resource.with).filter((name) => referencesIn(resource.with[name]).length === 0);
}

const compact = (value: unknown): string =>
  JSON.stringify(value ?? null, (key, item: unknown) => (key !== '' && item === null ? undefined : item));

function attributeChange(change: Change, resource: Resource, record: ResourceRecord | undefined): AttributeChange {
  const { name, sensitive, before, after, forcesReplacement } = change;
  const shown = { name, forcesReplacement };
  if (sensitive) return { ...shown, hidden: 'sensitive' };
  // An import that renames must show from what, since a slip in the id would rename somebody else's object.
  const isInId = typeof before === 'string' && before !== '' && resource.import?.includes(before);
  const was = before != null && (isInId || record?.written.includes(name)) ? { before: compact(before) } : {};
  if (hasUnknown(after)) return { ...shown, ...was, hidden: 'unknown' };
  const isShown = after == null || typeof after === 'boolean' || writtenIn(resource).includes(name);
  return { ...shown, ...was, ...(isShown ? { after: compact(after) } : { hidden: 'sensitive' }) };
}

function noteOn({ action, plan, resource, isImported }: Step, record: ResourceRecord | undefined): string | undefined {
  if (record && isChanging(record))
    return `a provider is ${record.stage} it now, which an apply stops if the manifest has changed`;
  if (isImported) return `it takes over an existing object${plan ? '' : ', which is looked at only in the apply'}`;
  if (record?.stage === 'interrupted')
    return `its last change was interrupted, so look for leftovers: ${record.problem}`;
  const stored = record?.object as ResourceState | null | undefined;
  if (!stored) return undefined;
  if (stored.type !== resource.type) return `it was a ${stored.type}`;
  if (action === 'create') return 'it has gone';
  if (stored.tainted) return 'its creation did not finish';
  return plan ? undefined : "what changes is known only once its provider's settings are";
}

const joined = (...notes: (string | undefined | false)[]): string | undefined =>
  notes.filter(Boolean).join('; ') || undefined;

function changeOf(step: Step, { declarations, records, moves }: Planning): ResourceChange {
  const { resource, action, plan, isImported, warnings } = step;
  const record = records.get(resource.name);
  const matters = ({ name, forcesReplacement }: Change): boolean =>
    Object.hasOwn(resource.with, name) || forcesReplacement || action === 'update' || !!record?.written.includes(name);
  const users = declarations.uses
    .filter(({ reference }) => (action !== 'none' || isImported) && parseReference(reference)!.name === resource.name)
    .map(({ path }) => (path[0] === 'env' ? 'every service and job' : String(path[1])));
  const movedFrom = [...moves].find(([, to]) => to === resource.name)?.[0];
  const guard =
    record && !record.protect !== !resource.protect && `it is ${resource.protect ? 'now' : 'no longer'} protected`;
  const isOnlyRecorded =
    action === 'none' && (isImported || movedFrom !== undefined || !!guard || (!!record && isChanging(record)));
  // While its provisioners run, a new object is recorded as one to replace.
  const isBeingMade = action === 'replace' && record?.stage === 'creating';
  return {
    name: resource.name,
    type: resource.type,
    action: isOnlyRecorded ? 'update' : isBeingMade ? 'create' : action,
    attributes: (plan?.changes ?? []).filter(matters).map((change) => attributeChange(change, resource, record)),
    affects: [...new Set(users)],
    note: joined(movedFrom && `it was called ${movedFrom}`, noteOn(step, record), guard),
    movedFrom,
    imported: isImported || undefined,
    warnings: warnings.length > 0 ? [...warnings] : undefined,
  };
}

function deletionOf(record: ResourceRecord): ResourceChange {
  const { name, type, stage, problem } = record;
  const note = mayBeLost(record)
    ? `its creation was interrupted before it had an id, so look for leftovers, which skep cannot delete: ${problem}`
    : isChanging(record)
      ? `a provider is ${stage} it now, which an apply stops`
      : problem;
  return { name, type, action: 'delete', attributes: [], affects: [], note };
}

/** `sharers` has, by name, another resource with the same object. */
export async function changesOf(
  planning: Planning,
  steps: readonly Step[],
  leaving: readonly ResourceRecord[],
  sharers: ReadonlyMap<string, string>,
): Promise<ResourceChange[]> {
  // An earlier apply may have left them out already, and failed on the new name.
  const undeclared = [...planning.records.values()].filter(
    ({ name }) => !steps.some(({ resource }) => resource.name === name),
  );
  const likely = await likelyMoves(planning, steps, undeclared);
  const importerOf = (name: string): string | undefined => {
    const record = leaving.find((one) => one.name === name);
    const importer =
      record &&
      steps.find(
        ({ isImported, resource, setup, plan }) =>
          isImported &&
          isSameObject(record, { ...resource, app: planning.app, provider: setup, object: plan?.prior ?? null }),
      );
    return importer && resourceKey(planning.app, importer.resource.name);
  };
  const deletions = leaving.filter((record) => mayExist(record) || mayBeLost(record)).map(deletionOf);
  return [...steps.map((step) => changeOf(step, planning)), ...deletions].map((change) => {
    const [suggestedMovedFrom, sharedWith] = [
      likely.get(change.name),
      sharers.get(change.name) ?? importerOf(change.name),
    ];
    const isLost = !sharedWith && (change.action === 'replace' || change.action === 'delete');
    const held = (isLost ? heldBy(planning, planning.records.get(change.name)!) : [])
      .map(({ name }) => name)
      .filter((name) => !leaving.some((record) => record.name === name));
    const note = joined(
      change.note,
      held.length > 0 && `it holds ${held.join(', ')}, which may be lost with it`,
      suggestedMovedFrom &&
        `if this is ${suggestedMovedFrom} under a new name, add "moved_from: ${suggestedMovedFrom}" to keep its object`,
      sharedWith && `its ${change.action === 'replace' ? 'old ' : ''}object stays, since ${sharedWith} has it too`,
    );
    return { ...change, note, suggestedMovedFrom, sharedWith };
  });
}
