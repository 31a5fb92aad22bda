import { convert } from '../values/convert.js';
import type { AttributeSchema, BlockSchema, ValueType } from '../values/schema.js';
import { child, isValues, mapValues, type Value, type Values } from '../values/value.js';
import type { AnyField, Fields } from './fields.js';

const NESTINGS = {
  block: 'single',
  blockList: 'list',
  blockSet: 'set',
  nested: 'single',
  nestedList: 'list',
  nestedSet: 'set',
  nestedMap: 'map',
} as const;
/** A block or a nested attribute: its parts are planned one by one. */
export type NestingField = Extract<AnyField, { kind: keyof typeof NESTINGS }>;
export type BlockField = Extract<AnyField, { kind: `block${string}` }>;

export const isNesting = (field: AnyField): field is NestingField => field.kind in NESTINGS;
export const isBlock = (field: AnyField): field is BlockField => field.kind.startsWith('block');
export const nestingOf = (field: NestingField): 'single' | 'list' | 'set' | 'map' => NESTINGS[field.kind];

export function typeOf(field: AnyField): ValueType {
  if ('element' in field) return [field.kind, typeOf(field.element)];
  if (!('fields' in field)) return field.kind === 'bigint' ? 'number' : field.kind;
  const nesting = isNesting(field) ? nestingOf(field) : 'single';
  return nesting === 'single' ? objectTypeOf(field.fields) : [nesting, objectTypeOf(field.fields)];
}

export const objectTypeOf = (fields: Fields): ValueType => ['object', mapValues(fields, typeOf)];

export const defaultOf = (field: AnyField): Value =>
  field.options.default === undefined ? null : convert(typeOf(field), field.options.default, 'config');

/** The field that describes each element of a collection. Undefined for anything else. */
export function elementOf(field: AnyField): AnyField | undefined {
  if ('element' in field) return field.element;
  if (!isNesting(field) || nestingOf(field) === 'single') return undefined;
  return { kind: isBlock(field) ? 'block' : 'nested', fields: field.fields, options: {} };
}

/** Applies `map` to the one object that a field holds, or to each with its key. Null and unknown stay as they are. */
export function mapObjects(
  field: NestingField,
  value: Value,
  map: (object: Values, key?: string | number) => Value,
): Value {
  const mapKnown = (item: Value, key?: string | number): Value => (isValues(item) ? map(item, key) : item);
  if (Array.isArray(value)) return value.map(mapKnown);
  return nestingOf(field) === 'map' && isValues(value) ? mapValues(value, mapKnown) : mapKnown(value);
}

/** What a list or map holds at a key. Without a key, the value itself. */
export function itemAt(value: Value, key: string | number | undefined): Value {
  if (key === undefined) return value;
  return Array.isArray(value) ? (value[Number(key)] ?? null) : child(value, String(key));
}

/** Whether this field, or one at any depth inside it, passes the test. */
function holds(field: AnyField, test: (field: AnyField) => boolean | undefined): boolean {
  const inner = 'element' in field ? [field.element] : 'fields' in field ? Object.values(field.fields) : [];
  return test(field) || inner.some((part) => holds(part, test));
}

export const holdsDynamic = (field: AnyField): boolean => holds(field, ({ kind }) => kind === 'dynamic');
export const holdsSensitive = (field: AnyField): boolean => holds(field, ({ options }) => options.sensitive);

export function flagsOf(field: AnyField): Pick<AttributeSchema, 'required' | 'optional' | 'computed' | 'sensitive'> {
  const { required, optional, computed, sensitive } = field.options;
  return {
    required: required === true,
    optional: !required && (!computed || optional === true),
    // Terraform lets a plan fill in only what is computed, and a default is filled in.
    computed: computed === true || field.options.default !== undefined,
    sensitive: isNesting(field) ? sensitive === true : holdsSensitive(field),
  };
}

export function limitsOf(field: BlockField): { minItems: number; maxItems: number } {
  const minItems = field.options.required ? 1 : 0;
  // Terraform wants both limits of a single block to be 0, or both 1.
  return { minItems, maxItems: field.kind === 'block' ? minItems : (field.options.maxItems ?? 0) };
}

export function blockSchema(fields: Fields): BlockSchema {
  const schema: BlockSchema = { attributes: {}, blocks: {} };
  for (const [name, field] of Object.entries(fields)) {
    const parts = isNesting(field) && { ...blockSchema(field.fields), nesting: nestingOf(field) };
    if (parts && isBlock(field)) {
      schema.blocks[name] = { ...parts, ...limitsOf(field) };
    } else {
      schema.attributes[name] = {
        type: typeOf(field),
        ...flagsOf(field),
        description: field.options.description ?? '',
        ...(parts && { nested: { ...parts, minItems: 0, maxItems: 0 } }),
      };
    }
  }
  return schema;
}
