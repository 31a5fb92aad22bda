import { typeAt, type ValueType } from './schema.js';
import { isValues, UNKNOWN, type Value } from './value.js';

/** Text that is the same for two values exactly when they are the same, whatever the order of sets and keys. */
export function fingerprint(type: ValueType, value: Value): string {
  if (value === UNKNOWN) return '?';
  if (Array.isArray(value)) {
    const items = value.map((item, index) => fingerprint(typeAt(type, index), item));
    return `[${(type[0] === 'set' ? items.sort() : items).join()}]`;
  }
  if (!isValues(value)) return JSON.stringify(value);
  const entries = Object.entries(value).map(
    ([key, item]) => JSON.stringify(key) + fingerprint(typeAt(type, key), item),
  );
  return `{${entries.sort().join()}}`;
}

/** An unknown value differs from every known one. */
export function sameValue(type: ValueType, one: Value, other: Value): boolean {
  if (typeof one !== 'object' || typeof other !== 'object') return one === other;
  return one === other || fingerprint(type, one) === fingerprint(type, other);
}
