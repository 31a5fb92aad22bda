import { AttributeError, type AttributePath } from '../diagnostics.js';
import { fingerprint } from './equality.js';
import { exactNumber, numberText } from './numbers.js';
import { parseType, typeAt, type ValueType } from './schema.js';
import { hasUnknown, isRecord, mapValues, MAX_DEPTH, own, UNKNOWN, type Value } from './value.js';

/** Terraform 0.11 turns a bool into "1" or "0" on its way through a variable. */
const BOOLS: Record<string, boolean> = { true: true, false: false, 1: true, 0: false };

/** `config` is what a person wrote. `state` was stored: its dynamic values name their type, and extras are dropped. */
export type Source = 'config' | 'state';

export function impliedType(input: unknown, depth = 0): ValueType {
  if (input == null || input === UNKNOWN || depth > MAX_DEPTH) return 'dynamic';
  if (Array.isArray(input)) return ['tuple', input.map((item) => impliedType(item, depth + 1))];
  if (isRecord(input)) return ['object', mapValues(input, (item) => impliedType(item, depth + 1))];
  if (typeof input === 'boolean') return 'bool';
  return typeof input === 'string' ? 'string' : 'number';
}

/** Terraform 0.11 sends a map, like a block, as a list of maps. */
export function asRecord(input: unknown): Record<string, unknown> | undefined {
  if (Array.isArray(input) && input.every(isRecord))
    return Object.fromEntries(input.flatMap((part) => Object.entries(part)));
  return isRecord(input) ? input : undefined;
}

export function withoutDuplicates(type: ValueType, items: Value[]): Value[] {
  // Two elements with unknown parts may yet turn out to differ.
  return [
    ...new Map(
      items.map((item, index): [unknown, Value] => [hasUnknown(item) ? index : fingerprint(type, item), item]),
    ).values(),
  ];
}

function convertPrimitive(type: 'string' | 'number' | 'bool', input: unknown): Value | undefined {
  if (type === 'number') return exactNumber(input);
  if (typeof input === 'object') return undefined;
  if (type === 'bool') return own(BOOLS, String(input));
  if (typeof input === 'string' || typeof input === 'boolean') return String(input);
  const number = exactNumber(input);
  return number === undefined ? undefined : numberText(number);
}

/** Converts to a type as Terraform would. The error never quotes the value, which may be a secret. */
export function convert(type: ValueType, input: unknown, source: Source, path: AttributePath = []): Value {
  if (input == null) return null;
  if (input === UNKNOWN) return UNKNOWN;
  const refuse = (wanted: string): never => {
    throw new AttributeError(path, `must be ${wanted}`);
  };
  if (path.length > MAX_DEPTH) refuse(`nested no deeper than ${MAX_DEPTH} levels`);
  const convertAt = (item: unknown, key: string | number): Value =>
    convert(typeAt(type, key), item, source, [...path, key]);

  if (type === 'dynamic') {
    const stored = source === 'state' && isRecord(input) ? input : undefined;
    const actual = stored ? parseType(stored.type) : impliedType(input);
    return actual === 'dynamic'
      ? null
      : { type: actual, value: convert(actual, stored ? stored.value : input, source, path) };
  }
  if (typeof type === 'string')
    return convertPrimitive(type, input) ?? refuse(type === 'bool' ? 'true or false' : `a ${type}`);
  if (type[0] === 'map') return mapValues(asRecord(input) ?? refuse('a map'), convertAt);
  if (type[0] === 'object') {
    const record = asRecord(input) ?? refuse('an object');
    const extra = source === 'config' && Object.keys(record).find((name) => !own(type[1], name));
    if (extra) throw new AttributeError([...path, extra], 'is not an attribute of this object');
    return mapValues(type[1], (_, name) => convertAt(own(record, name), name));
  }
  const items = Array.isArray(input) ? Array.from(input, convertAt) : refuse('a list');
  if (type[0] === 'tuple' && items.length !== type[1].length) refuse(`a list of ${type[1].length}`);
  return type[0] === 'set' ? withoutDuplicates(type[1], items) : items;
}
