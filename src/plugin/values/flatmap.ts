import { convert } from './convert.js';
import { fingerprint } from './equality.js';
import { numberText } from './numbers.js';
import { type BlockSchema, typeAt, type ValueType } from './schema.js';
import { child, isValues, mapValues, MAX_DEPTH, UNKNOWN, type Unknown, type Value, type Values } from './value.js';

/** Protocol 4's form of a value: dotted keys and strings, with `.#` for a list's length and `.%` for a map's. */
export type Flatmap = Map<string, string | Unknown>;

const MAX_LENGTH = 1_000_000;

/** FNV-1a, cut to 31 bits like the numbers that Go providers give their set elements. */
function hash(text: string): number {
  let state = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  return state >>> 1;
}

function keyedByContent(type: ValueType, items: Value[]): [number, Value][] {
  const keyed = new Map<number, Value>();
  const printed = items.map((item): { item: Value; print: string } => ({ item, print: fingerprint(type, item) }));
  for (const { item, print } of printed.sort((one, other) => (one.print < other.print ? -1 : 1))) {
    let key = hash(print);
    while (keyed.has(key)) key++;
    keyed.set(key, item);
  }
  return [...keyed];
}

/** Flattens an object. Null has no key. An object inside it is a list of one, as a block is, unless it is an element. */
export function flatten(objectType: ValueType, values: Values): Flatmap {
  const flat: Flatmap = new Map();

  function addFields(type: ValueType, value: Values, prefix: string): void {
    for (const [name, item] of Object.entries(value)) {
      const inner = typeAt(type, name);
      if (inner[0] === 'object') add(['list', inner], isValues(item) ? [item] : item, prefix + name);
      else add(inner, item, prefix + name);
    }
  }

  function add(type: ValueType, value: Value, key: string): void {
    if (value === null) return;
    if (value === UNKNOWN) {
      flat.set(typeof type === 'string' ? key : `${key}.${type[0] === 'map' ? '%' : '#'}`, UNKNOWN);
    } else if (Array.isArray(value)) {
      flat.set(`${key}.#`, String(value.length));
      const items = type[0] === 'set' ? keyedByContent(typeAt(type, 0), value) : value.entries();
      for (const [index, item] of items) add(typeAt(type, index), item, `${key}.${index}`);
    } else if (!isValues(value)) {
      flat.set(key, typeof value === 'number' ? numberText(value) : String(value));
    } else if (type[0] === 'object') {
      addFields(type, value, `${key}.`);
    } else {
      const entries = Object.entries(value).filter(([, item]) => item !== null);
      flat.set(`${key}.%`, String(entries.length));
      for (const [name, item] of entries) add(typeAt(type, name), item, `${key}.${name}`);
    }
  }

  addFields(objectType, values, '');
  return flat;
}

/** Splits each key at its first dot. The value of a key without one is filed under null. */
type Branch = Map<string | null, string | Unknown>;

function branches(flat: Branch): Map<string, Branch> {
  const result = new Map<string, Branch>();
  for (const [key, value] of flat) {
    if (key === null) continue;
    const dot = key.indexOf('.');
    const head = dot === -1 ? key : key.slice(0, dot);
    const branch = result.get(head) ?? new Map();
    result.set(head, branch.set(dot === -1 ? null : key.slice(dot + 1), value));
  }
  return result;
}

/** A branch's elements, in order. One that is null, or a block with nothing set, has no key but is counted. */
function elements(branch: Branch, isSet: boolean): Branch[] {
  const length = Number(branch.get('#'));
  if (length > MAX_LENGTH) throw new Error(`a list of ${length} is over the limit of ${MAX_LENGTH}`);
  const byKey = branches(branch);
  byKey.delete('#');
  const keys = [...byKey.keys()].sort((one, other) => one.length - other.length || (one < other ? -1 : 1));
  return Array.from({ length }, (_, index) => byKey.get(isSet ? (keys[index] ?? '#') : String(index)) ?? new Map());
}

function readMap(element: ValueType, branch: Branch, depth: number): Values {
  const isCount = (key: string | null): boolean => key === null || key === '%' || (key === '#' && !branch.has('%'));
  if (typeof element === 'string') {
    const entries = [...branch].filter(([key]) => !isCount(key));
    return Object.fromEntries(entries.map(([key, value]) => [key, readPrimitive(element, value)]));
  }
  const entries = [...branches(branch)].filter(([key]) => !isCount(key));
  return Object.fromEntries(entries.map(([key, inner]) => [key, read(element, inner, depth + 1)]));
}

function readPrimitive(type: ValueType, text: string | Unknown | undefined): Value {
  if (type === 'string' || type === 'dynamic') return text ?? null;
  return text === '' ? null : convert(type, text, 'state');
}

/** With the type `dynamic`, the shape is guessed from the keys and every primitive is a string. */
function read(type: ValueType, branch: Branch, depth: number): Value {
  if (depth > MAX_DEPTH) throw new Error(`a value is nested deeper than ${MAX_DEPTH} levels`);
  const count = branch.get('%') ?? branch.get('#');
  if (count === UNKNOWN) return UNKNOWN;
  if (type === 'dynamic' && !branch.has(null)) {
    if (branch.has('%')) return readMap(type, branch, depth);
    if (branch.has('#')) {
      const isSet = [...branches(branch).keys()].some((key) => key !== '#' && !(Number(key) < Number(count)));
      return elements(branch, isSet).map((item) => read(type, item, depth + 1));
    }
    return Object.fromEntries([...branches(branch)].map(([name, inner]) => [name, read(type, inner, depth + 1)]));
  }
  if (typeof type === 'string') return readPrimitive(type, branch.get(null));
  if (branch.get(null) === UNKNOWN) return UNKNOWN;
  if (type[0] === 'object') {
    const fields = branches(branch);
    return mapValues(type[1], (inner, name) => readField(inner, fields.get(name), depth + 1));
  }
  if (count === undefined) return null;
  if (type[0] === 'map') return count === '0' ? {} : readMap(type[1], branch, depth);
  return elements(branch, type[0] === 'set').map((item, index) => read(typeAt(type, index), item, depth + 1));
}

function readField(type: ValueType, branch: Branch | undefined, depth: number): Value {
  if (!branch) return null;
  if (type[0] !== 'object' || !branch.has('#')) return read(type, branch, depth);
  const list = read(['list', type], branch, depth);
  return Array.isArray(list) ? (list[0] ?? null) : list;
}

export function unflatten(objectType: ValueType, flat: Flatmap): Values {
  return read(objectType, flat, 0) as Values;
}

/** Terraform wants a list, set or map of blocks to be empty rather than null. */
export function withEmptyBlocks(block: BlockSchema, value: Value): Value {
  if (!isValues(value)) return value;
  const blocks = mapValues(block.blocks, (nested, name) => {
    const inner = child(value, name);
    const fill = (item: Value): Value => withEmptyBlocks(nested, item);
    if (nested.nesting === 'single' || nested.nesting === 'group' || inner === UNKNOWN) return fill(inner);
    if (nested.nesting === 'map') return isValues(inner) ? mapValues(inner, fill) : {};
    return Array.isArray(inner) ? inner.map(fill) : [];
  });
  return { ...value, ...blocks };
}
