import { parseReference } from '../../../manifest/declarations.js';
import { revisionIn, valuesOf } from '../records.js';
import { recordCalled } from '../resources/moves.js';
import { type ResourceRecord, resourcesOf } from '../resources/records.js';
import type { ValueSource } from './source.js';

function partOf(whole: unknown, step: string): unknown {
  if (typeof whole !== 'object' || whole === null || (Array.isArray(whole) && step === 'length')) return undefined;
  return Object.hasOwn(whole, step) ? (whole as Record<string, unknown>)[step] : undefined;
}

/** As a service gets it: a list or a map is JSON. */
function attributeOf(
  { object, dynamic }: ResourceRecord,
  [first = '', ...rest]: readonly string[],
): string | undefined {
  const value = ['values', first, ...(dynamic?.includes(first) ? ['value'] : []), ...rest].reduce(partOf, object);
  if (value == null) return undefined;
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A rollback too gets a resource as it is now, since the object that an old revision knew may be gone. */
export const resourceSource: ValueSource = {
  pin(state, { app, content }, rest) {
    const reference = `resources.${rest}`;
    // What only other resources refer to, no revision needs.
    if (!content.resources?.uses.some((use) => use.reference === reference)) return '';
    const { name, attribute } = parseReference(reference)!;
    const record = recordCalled(resourcesOf(state, app.name), name);
    if (!record || record.stage === 'deleting') return undefined;
    // A replacement that failed half-way must not keep the live revision from being restarted.
    return attributeOf(record, attribute) ?? valuesOf(state, app, revisionIn(app, 'live')?.number ?? 0)[reference];
  },
  isSecret: true,
};
