import { decode, encode, ExtData } from '@msgpack/msgpack';
import { exactNumber, numberText } from './numbers.js';
import { parseType, typeAt, type ValueType } from './schema.js';
import { child, isRecord, mapValues, MAX_DEPTH, own, UNKNOWN, type Value, type Values } from './value.js';

const UNKNOWN_EXTENSION = new ExtData(0, Uint8Array.of(0));

const text = (bytes: Uint8Array, start = 0, length = bytes.length): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset + start, length).toString();

/** The library refuses the key `__proto__`, which a user's map may hold, so every key is read with a prefix. */
const KEY_PREFIX = ':';
const keyDecoder = {
  canBeCached: () => true,
  decode: (bytes: Uint8Array, start: number, length: number) => KEY_PREFIX + text(bytes, start, length),
};

function toWire(type: ValueType, value: Value): unknown {
  if (value === null) return null;
  if (value === UNKNOWN) return UNKNOWN_EXTENSION;
  if (type === 'dynamic') {
    const actual = parseType(child(value, 'type'));
    return [Buffer.from(JSON.stringify(actual)), toWire(actual, child(value, 'value'))];
  }
  if (type === 'number') {
    // Terraform holds 0.1 to 512 bits, and would not take the nearest float for the same number.
    if (!Number.isInteger(value)) return numberText(value as number | string);
    return Math.abs(value as number) < 2 ** 31 ? value : BigInt(value as number);
  }
  if (typeof type === 'string') return value;
  if (Array.isArray(value)) return value.map((item, index) => toWire(typeAt(type, index), item));
  if (type[0] === 'object') return mapValues(type[1], (inner, name) => toWire(inner, child(value, name)));
  return mapValues(value as Values, (item, key) => toWire(typeAt(type, key), item));
}

function fromWire(type: ValueType, wire: unknown, depth: number): Value {
  if (wire == null) return null;
  if (wire instanceof ExtData) return UNKNOWN;
  if (depth > 2 * MAX_DEPTH) throw new Error('a value is nested too deeply');
  const read = (item: unknown, key: string | number): Value => fromWire(typeAt(type, key), item, depth + 1);

  if (type === 'dynamic') {
    if (Array.isArray(wire) && wire[0] instanceof Uint8Array) {
      const actual = parseType(JSON.parse(text(wire[0])));
      return { type: actual, value: fromWire(actual, wire[1], depth + 1) };
    }
  } else if (type === 'string') {
    if (wire instanceof Uint8Array) return text(wire);
  } else if (type === 'bool') {
    if (typeof wire === 'boolean') return wire;
  } else if (type === 'number') {
    const number = exactNumber(wire instanceof Uint8Array ? text(wire) : wire);
    if (number !== undefined) return number;
  } else if (type[0] !== 'object' && type[0] !== 'map') {
    if (Array.isArray(wire)) return wire.map(read);
  } else if (isRecord(wire) && !(wire instanceof Uint8Array)) {
    if (type[0] === 'object') return mapValues(type[1], (_, name) => read(own(wire, KEY_PREFIX + name), name));
    return Object.fromEntries(
      Object.entries(wire).map(([key, item]) => [key.slice(KEY_PREFIX.length), read(item, key)]),
    );
  }
  throw new Error(`a value is not of its type, ${JSON.stringify(type).slice(0, 100)}`);
}

export function encodeMsgpack(type: ValueType, value: Value): Uint8Array {
  return encode(toWire(type, value), { useBigInt64: true, sortKeys: true, maxDepth: 4 * MAX_DEPTH });
}

export function decodeMsgpack(type: ValueType, bytes: Uint8Array): Value {
  // Strings are read raw because the library drops a byte order mark at the start of a long one.
  const options = { useBigInt64: true, rawStrings: true, keyDecoder, maxArrayLength: bytes.length };
  return fromWire(type, decode(bytes, options), 0);
}
