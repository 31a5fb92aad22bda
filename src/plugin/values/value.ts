/** Stands for a value that only an apply will tell. */
export const UNKNOWN: unique symbol = Symbol.for('skep.plugin.unknown');
export type Unknown = typeof UNKNOWN;

/**
 * A value as Terraform has it. Lists, sets and tuples are arrays; maps, objects and blocks are objects. A number that
 * JavaScript cannot hold exactly is a decimal string. A value of the type `dynamic` is `{ type, value }`.
 */
export type Value = null | string | number | boolean | Unknown | Value[] | Values;
export interface Values {
  [name: string]: Value;
}

export const MAX_DEPTH = 64;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const isValues = (value: Value | undefined): value is Values => isRecord(value);

/** Looks up a name that came from outside, which may be `constructor`. */
export function own<T>(record: Readonly<Record<string, T>> | null | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** The attribute of this name, or null if there is none or `parent` is no object. */
export function child(parent: Value | undefined, name: string): Value {
  return (isValues(parent) ? own(parent, name) : null) ?? null;
}

export function mapValues<T, U>(
  record: Readonly<Record<string, T>>,
  map: (item: T, name: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([name, item]) => [name, map(item, name)]));
}

export function hasUnknown(value: unknown): boolean {
  return value === UNKNOWN || (typeof value === 'object' && value !== null && Object.values(value).some(hasUnknown));
}

export function unknownAsNull(value: Value): Value {
  if (Array.isArray(value)) return value.map(unknownAsNull);
  if (isValues(value)) return mapValues(value, unknownAsNull);
  return value === UNKNOWN ? null : value;
}
