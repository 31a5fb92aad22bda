import * as gob from './types.js';

/**
 * A value in a Go interface, with the name of its Go type. Protocol 4 calls use it only where a plain value would be
 * sent as another type, as in `new GoValue('int64', 5)`.
 */
export class GoValue {
  constructor(
    readonly type: string,
    readonly value: unknown,
  ) {}
}

const isMap = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** The Go type in which Terraform's own configuration would hold this value. */
export function naturalType(value: unknown): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'int' : 'float64';
  if (value instanceof Uint8Array) return '[]uint8';
  if (Array.isArray(value))
    return value.length > 0 && value.every(isMap) ? '[]map[string]interface {}' : '[]interface {}';
  if (typeof value === 'object') return 'map[string]interface {}';
  throw new gob.GobError(`cannot send a ${typeof value}`);
}

/** Keeps the type's name only where sending the value back would otherwise change it. */
export function plainWherePossible(type: string, value: unknown): unknown {
  return naturalType(value) === type ? value : new GoValue(type, value);
}

/** Drops every Go type name. */
export function withoutGoTypes(value: unknown): unknown {
  if (value instanceof GoValue) return withoutGoTypes(value.value);
  if (Array.isArray(value)) return value.map(withoutGoTypes);
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [key, withoutGoTypes(item)]));
}

const basics: [gob.GobType, string[]][] = [
  [gob.bool, ['bool']],
  [gob.string, ['string']],
  [gob.int, ['int', 'int8', 'int16', 'int32', 'int64']],
  [gob.uint, ['uint', 'uint8', 'uint16', 'uint32', 'uint64', 'uintptr']],
  [gob.float, ['float32', 'float64']],
];
const anyMap = gob.mapOf(gob.any);

/** The names that Terraform and its plugins register with gob. Go refuses any other. */
export const REGISTERED_TYPES: ReadonlyMap<string, gob.GobType> = new Map([
  ...basics.flatMap(([type, names]) => names.map((name) => [name, type] as const)),
  ...basics.flatMap(([type, names]) => names.map((name) => [`[]${name}`, gob.sliceOf(type)] as const)),
  ['[]uint8', gob.bytes],
  ['[]interface {}', gob.sliceOf(gob.any)],
  ['map[string]interface {}', anyMap],
  ['[]map[string]interface {}', gob.sliceOf(anyMap)],
  ['map[string]string', gob.mapOf(gob.string)],
]);
