import { type Field, Kind } from './layout.js';

const MIN_INT64 = -(2n ** 63n);
export const MAX_INT64 = 2n ** 63n - 1n;
const MAX_UINT64 = 2n ** 64n - 1n;

const EXPECTED = [
  'a string',
  'a Uint8Array',
  'an object',
  'true or false',
  'a whole number from -2147483648 to 2147483647',
  'a whole number from 0 to 4294967295',
  'a whole number from -2^63 to 2^63-1',
  'a whole number from 0 to 2^64-1',
];

export function describeKind(kind: Kind): string {
  return EXPECTED[kind]!;
}

function isBetween(value: unknown, least: bigint, most: bigint): boolean {
  // A plain number will do for a 64-bit field, as long as it is exact.
  if (typeof value === 'number') return Number.isSafeInteger(value) && value >= least;
  return typeof value === 'bigint' && value >= least && value <= most;
}

export function fits(kind: Kind, value: unknown): boolean {
  switch (kind) {
    case Kind.String:
      return typeof value === 'string';
    case Kind.Bytes:
      return ArrayBuffer.isView(value);
    case Kind.Message:
      return typeof value === 'object' && value !== null && !Array.isArray(value);
    case Kind.Bool:
      return typeof value === 'boolean';
    case Kind.Int32:
      return typeof value === 'number' && (value | 0) === value;
    case Kind.Uint32:
      return typeof value === 'number' && value >>> 0 === value;
    case Kind.Int64:
      return isBetween(value, MIN_INT64, MAX_INT64);
    case Kind.Uint64:
      return isBetween(value, 0n, MAX_UINT64);
  }
}

/** Quotes no strings, which may be secrets. */
export function misfit(field: Field, value: unknown, expected = describeKind(field.kind)): TypeError {
  const quotable = value == null || typeof value === 'number' || typeof value === 'bigint';
  return new TypeError(`${field.name} must be ${expected}, not ${quotable ? String(value) : `this ${typeof value}`}`);
}
