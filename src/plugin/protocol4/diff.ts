import type { Flatmap } from '../values/flatmap.js';
import { type BlockSchema, holdsSensitive } from '../values/schema.js';
import { own, UNKNOWN } from '../values/value.js';
import { UNKNOWN_TEXT } from './config.js';
import type { AttributeDiff, InstanceDiff, InstanceState } from './messages.js';

export function attributesOf(state: InstanceState | undefined): Flatmap {
  if (!state?.ID) return new Map();
  return new Map(Object.entries({ ...state.Attributes, id: state.ID }));
}

/** The attributes that a diff leads to. */
export function applyDiff(before: Flatmap, diff: InstanceDiff | undefined): Flatmap {
  const after = new Map(before);
  for (const [key, { New = '', NewComputed, NewRemoved }] of Object.entries(diff?.Attributes ?? {})) {
    if (NewComputed || New === UNKNOWN_TEXT) after.set(key, UNKNOWN);
    else if (NewRemoved) after.delete(key);
    else after.set(key, New);
  }
  return after;
}

function isSensitive(block: BlockSchema, key: string): boolean {
  const [name = '', , ...rest] = key.split('.');
  const nested = own(block.blocks, name);
  return nested ? isSensitive(nested, rest.join('.')) : holdsSensitive(block, name);
}

/** The entries that lead from one set of attributes to another. With `everything`, unchanged ones are listed too. */
export function diffAttributes(
  schema: BlockSchema,
  before: Flatmap,
  after: Flatmap,
  everything: boolean,
): Map<string, AttributeDiff> {
  const unknownCounts = [...after].filter(([key, value]) => value === UNKNOWN && /\.[#%]$/.test(key));
  const unknownPrefixes = unknownCounts.map(([key]) => key.slice(0, -1));
  const entries = new Map<string, AttributeDiff>();
  for (const key of new Set([...after.keys(), ...before.keys()])) {
    const Old = before.get(key) as string | undefined;
    const New = after.get(key);
    if (Old === New && !everything) continue;
    if (New === undefined && unknownPrefixes.some((prefix) => key.startsWith(prefix))) continue;
    const change: AttributeDiff = New === UNKNOWN ? { NewComputed: true } : { New, NewRemoved: New === undefined };
    entries.set(key, { Old, ...change, Sensitive: isSensitive(schema, key) });
  }
  return entries;
}

export const requiresNew = (diff: InstanceDiff | undefined): boolean =>
  diff?.DestroyTainted === true || Object.values(diff?.Attributes ?? {}).some((entry) => entry.RequiresNew);

/** The attribute or block that a flat key belongs to. */
export const nameOf = (key: string): string => key.split('.', 1)[0] ?? key;
