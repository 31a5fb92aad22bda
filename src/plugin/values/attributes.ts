// Walks over a block's values by its schema, into nested blocks and nested attributes.
import type { AttributePath } from '../diagnostics.js';
import type { AttributeSchema, BlockSchema, NestedSchema } from './schema.js';
import { isValues, mapValues, own, type Value } from './value.js';

const isCollection = ({ nesting }: NestedSchema): boolean => nesting !== 'single' && nesting !== 'group';

/** The values with null for each attribute that passes the test, at any depth. */
export function withNullFor(test: (attribute: AttributeSchema) => unknown, block: BlockSchema, values: Value): Value {
  if (!isValues(values)) return values;
  return mapValues(values, (value, name) => {
    const attribute = own(block.attributes, name);
    if (attribute && test(attribute)) return null;
    const nested = attribute?.nested ?? own(block.blocks, name);
    if (!nested) return value;
    const inner = (item: Value): Value => withNullFor(test, nested, item);
    if (Array.isArray(value)) return value.map(inner);
    return nested.nesting === 'map' && isValues(value) ? mapValues(value, inner) : inner(value);
  });
}

export const withoutWriteOnly = (block: BlockSchema, values: Value): Value =>
  withNullFor(({ writeOnly }) => writeOnly, block, values);

/** Whether the path leads to or into a write-only attribute. The index of a list's only block may be left out. */
export function isWriteOnly(block: BlockSchema, [name, ...rest]: AttributePath): boolean {
  if (name === undefined) return false;
  const attribute = own(block.attributes, String(name));
  if (attribute?.writeOnly) return true;
  const nested = attribute?.nested ?? own(block.blocks, String(name));
  if (!nested) return false;
  const hasKey = nested.nesting === 'map' || (isCollection(nested) && /^\d+$/.test(String(rest[0])));
  return isWriteOnly(nested, hasKey ? rest.slice(1) : rest);
}

/** What a configuration gives to write-only attributes. */
export function writeOnlyValues(block: BlockSchema, config: unknown, path: AttributePath = []): unknown[] {
  if (isWriteOnly(block, path)) return [config];
  if (typeof config !== 'object' || config === null) return [];
  return Object.entries(config).flatMap(([key, item]) => writeOnlyValues(block, item, [...path, key]));
}
