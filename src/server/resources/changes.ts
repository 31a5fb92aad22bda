// A plan as users see it. Old providers mark nothing as sensitive, and a `random_string` may well be a password, so a
// value is shown only if it stands in the manifest anyway.
import type { AttributeChange, ResourceChange } from '../../api/resources.js';
import type { ResourceRecord } from '../../core/apps/resources/records.js';
import { parseReference, type Resource } from '../../manifest/declarations.js';
import { referencesIn } from '../../manifest/late-values.js';
import type { Change, ResourceState } from '../../plugin/index.js';
import { hasUnknown } from '../../plugin/values/value.js';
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
  const was = before != null && record?.written.includes(name) ? { before: compact(before) } : {};
  if (hasUnknown(after)) return { ...shown, ...was, hidden: 'unknown' };
  const isShown = after == null || typeof after === 'boolean' || writtenIn(resource).includes(name);
  return { ...shown, ...was, ...(isShown ? { after: compact(after) } : { hidden: 'sensitive' }) };
}

function noteOn({ action, plan, resource }: Step, record: ResourceRecord | undefined): string | undefined {
  if (record?.stage === 'interrupted')
    return `its last change was interrupted, so look for leftovers: ${record.problem}`;
  const stored = record?.object as ResourceState | null | undefined;
  if (!stored) return undefined;
  if (stored.type !== resource.type) return `it was a ${stored.type}`;
  if (action === 'create') return 'it has gone';
  if (stored.tainted) return 'its creation did not finish';
  return plan ? undefined : "what changes is known only once its provider's settings are";
}

export function changeOf(step: Step, { declarations, records }: Planning): ResourceChange {
  const { resource, action, plan } = step;
  const record = records.get(resource.name);
  const matters = ({ name, forcesReplacement }: Change): boolean =>
    Object.hasOwn(resource.with, name) || forcesReplacement || action === 'update' || !!record?.written.includes(name);
  const users = declarations.uses
    .filter(({ reference }) => action !== 'none' && parseReference(reference)!.name === resource.name)
    .map(({ path }) => (path[0] === 'env' ? 'every service and job' : String(path[1])));
  return {
    name: resource.name,
    type: resource.type,
    action,
    attributes: (plan?.changes ?? []).filter(matters).map((change) => attributeChange(change, resource, record)),
    affects: [...new Set(users)],
    note: noteOn(step, record),
  };
}

export function deletionOf({ name, type, stage, problem }: ResourceRecord): ResourceChange {
  return { name, type, action: 'delete', attributes: [], affects: [], note: stage === 'ready' ? undefined : problem };
}
