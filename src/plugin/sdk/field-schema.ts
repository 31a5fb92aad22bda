import { messageOf } from '../diagnostics.js';
import { convert } from '../values/convert.js';
import type { AttributeSchema, BlockSchema, ValueType } from '../values/schema.js';
import { isRecord, isValues, mapValues, type Value } from '../values/value.js';
import type { AnyField, Fields } from './fields.js';

const NESTINGS = { block: 'single', blockList: 'list', blockSet: 'set' } as const;
export type BlockField = Extract<AnyField, { kind: keyof typeof NESTINGS }>;

export const isBlock = (field: AnyField): field is BlockField => field.kind in NESTINGS;

export function typeOf(field: AnyField): ValueType {
  if ('element' in field) return [field.kind, typeOf(field.element)];
  if (!('fields' in field)) return field.kind === 'bigint' ? 'number' : field.kind;
  const object = objectTypeOf(field.fields);
  if (field.kind === 'blockList' || field.kind === 'blockSet') return [NESTINGS[field.kind], object];
  return object;
}

export const objectTypeOf = (fields: Fields): ValueType => ['object', mapValues(fields, typeOf)];

/** Applies `map` to a single block, or to each of a repeated one. Null and unknown stay as they are. */
export function mapBlocks(value: Value, map: (block: Value) => Value): Value {
  const mapKnown = (block: Value): Value => (isValues(block) ? map(block) : block);
  return Array.isArray(value) ? value.map(mapKnown) : mapKnown(value);
}

function innerFields(field: AnyField): AnyField[] {
  if ('element' in field) return [field.element];
  return 'fields' in field ? Object.values(field.fields) : [];
}

const isSensitive = (field: AnyField): boolean =>
  Boolean(field.options.sensitive) || innerFields(field).some(isSensitive);

function attributeSchema(field: AnyField): AttributeSchema {
  const { required = false, optional, computed, description = '' } = field.options;
  return {
    type: typeOf(field),
    required,
    optional: !required && (!computed || optional === true),
    // Terraform lets a plan fill in only what is computed, and a default is filled in.
    computed: computed === true || field.options.default !== undefined,
    sensitive: isSensitive(field),
    description,
  };
}

export function blockSchema(fields: Fields): BlockSchema {
  const schema: BlockSchema = { attributes: {}, blocks: {} };
  for (const [name, field] of Object.entries(fields)) {
    if (isBlock(field)) {
      const { required, maxItems = 0 } = field.options;
      const minItems = required ? 1 : 0;
      // Terraform wants both limits of a single block to be 0, or both 1.
      const limits = { minItems, maxItems: field.kind === 'block' ? minItems : maxItems };
      schema.blocks[name] = { ...blockSchema(field.fields), nesting: NESTINGS[field.kind], ...limits };
    } else {
      schema.attributes[name] = attributeSchema(field);
    }
  }
  return schema;
}

function problemWith(name: string, field: AnyField): string | undefined {
  if (!/^[a-z][a-z0-9_]*$/.test(name)) return 'a name is lower-case letters, digits and underscores';
  if (!isRecord(field) || !isRecord(field.options)) return 'make it with one of the functions of `field`';
  const { required, optional, computed, stable, default: fallback } = field.options;
  if (required && (optional || computed || fallback !== undefined))
    return 'a required field cannot be optional, be computed or have a default';
  if (computed && fallback !== undefined) return 'a computed field cannot have a default';
  if (stable && !computed) return 'only a computed field can be stable';
  if (!isBlock(field) && innerFields(field).some(isBlock)) return 'a block can only be in a schema or in another block';
  try {
    convert(typeOf(field), fallback, 'config');
    return undefined;
  } catch (error) {
    return `its default ${messageOf(error)}`;
  }
}

/** Refuses a schema that Terraform would refuse later, and less clearly. */
export function checkFields(owner: string, fields: Fields, reserved: readonly string[] = []): void {
  if (!isRecord(fields)) throw new Error(`${owner}: a schema is an object of fields`);
  for (const [name, field] of Object.entries(fields)) {
    const problem = reserved.includes(name) ? 'this name is reserved' : problemWith(name, field);
    if (problem) throw new Error(`${owner}.${name}: ${problem}`);
    if ('fields' in field) checkFields(`${owner}.${name}`, field.fields);
  }
}
