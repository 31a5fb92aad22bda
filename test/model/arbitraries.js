import { getOption, ScalarType } from '@bufbuild/protobuf';
import fc from 'fast-check';
import { always } from '../../src/model/generated/options_pb.js';
import * as schemas from '../../src/model/schemas.js';

export const SEED = Number(process.env.SEED ?? 20160227);

export const messageSchemas = Object.values(schemas).filter((schema) => schema.kind === 'message');

const text = fc.oneof(
  fc.string(),
  fc.string({ unit: 'binary' }),
  fc.string({ minLength: 60, maxLength: 140 }),
  fc.constantFrom('', '\uFEFFa', '<&>\u2028', 'null'),
);
const jsonBytes = fc.json({ maxDepth: 2 }).map((json) => new TextEncoder().encode(json));

const scalars = {
  [ScalarType.STRING]: text,
  [ScalarType.BYTES]: jsonBytes,
  [ScalarType.BOOL]: fc.boolean(),
  [ScalarType.INT32]: fc.integer(),
  [ScalarType.UINT32]: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  [ScalarType.INT64]: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  [ScalarType.UINT64]: fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }),
};

function valueOf(field, depth) {
  if (field.message) return partialMessage(field.message, depth - 1);
  return field.enum ? fc.integer({ min: -1, max: field.enum.values.length }) : scalars[field.scalar];
}

function fieldOf(field, depth) {
  const value = valueOf(field, depth);
  if (field.fieldKind === 'list') return fc.array(value, { maxLength: 3 });
  if (field.fieldKind !== 'map') return value;
  // @bufbuild/protobuf loses the key `__proto__`, which has a test of its own.
  const keys = text.filter((key) => key !== '__proto__');
  return fc.dictionary(keys, value, { maxKeys: 3, noNullPrototype: true });
}

const made = new Map();

/** Plain objects with any of the fields, and always with those that are never absent. */
export function partialMessage(schema, depth = 4) {
  const key = `${schema.name} ${depth}`;
  if (!made.has(key)) {
    const isAlways = (field) => getOption(field, always);
    const fields = schema.fields.filter((field) => depth > 0 || !field.message || isAlways(field));
    const shape = Object.fromEntries(fields.map((field) => [field.localName, fieldOf(field, depth)]));
    const requiredKeys = fields.filter(isAlways).map((field) => field.localName);
    made.set(key, fc.record(shape, { requiredKeys, noNullPrototype: true }));
  }
  return made.get(key);
}
