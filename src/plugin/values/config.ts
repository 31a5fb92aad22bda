import { type AttributePath, type Diagnostic, diagnosticOf, type Outcome } from '../diagnostics.js';
import { asRecord, convert, type Source, withoutDuplicates } from './convert.js';
import { type AttributeSchema, type BlockSchema, blockType, type NestedSchema } from './schema.js';
import { isRecord, mapValues, own, UNKNOWN, type Value, type Values } from './value.js';

/** Checks a configuration against its schema, as Terraform does before it calls a plugin, and gives it every attribute. */
export function checkConfig(schema: BlockSchema, config: unknown, source: Source = 'config'): Outcome<Values> {
  const diagnostics: Diagnostic[] = [];

  function refuse(path: AttributePath, summary: string): null {
    diagnostics.push({ severity: 'error', summary, path });
    return null;
  }

  function checkBlock(block: BlockSchema, input: unknown, path: AttributePath): Value {
    if (input === UNKNOWN) return UNKNOWN;
    if (!isRecord(input)) return refuse(path, 'must be a block of attributes');
    for (const [name, value] of Object.entries(input)) {
      if (value === undefined || own(block.attributes, name) || own(block.blocks, name)) continue;
      const settable = Object.entries(block.attributes).filter(([, { required, optional }]) => required || optional);
      const known = [...settable.map(([known]) => known), ...Object.keys(block.blocks)].sort();
      refuse([...path, name], `is not an attribute here (there are: ${known.join(', ') || 'none'})`);
    }
    return {
      ...mapValues(block.attributes, (attribute, name) => checkAttribute(attribute, own(input, name), [...path, name])),
      ...mapValues(block.blocks, (nested, name) => checkNested(nested, own(input, name), [...path, name])),
    };
  }

  function checkAttribute(attribute: AttributeSchema, input: unknown, path: AttributePath): Value {
    // A null from a typed variable keeps its type in a dynamic attribute, and a plan must hand it back so.
    const isTypedNull = source === 'state' && attribute.type === 'dynamic' && isRecord(input) && input.value === null;
    if (input == null || (isTypedNull && (attribute.required || attribute.computed)))
      return attribute.required ? refuse(path, 'is required') : null;
    if (!attribute.required && !attribute.optional) return refuse(path, 'is computed, and cannot be set');
    if (attribute.nested) return checkNested(attribute.nested, input, path);
    try {
      return convert(attribute.type, input, source, path);
    } catch (error) {
      diagnostics.push(diagnosticOf(error));
      return null;
    }
  }

  function checkNested(nested: NestedSchema, input: unknown, path: AttributePath): Value {
    if (input === UNKNOWN) return UNKNOWN;
    if (nested.nesting === 'map') {
      const record = asRecord(input ?? {});
      if (!record) return refuse(path, 'must be a map of blocks');
      return mapValues(record, (item, key) => checkBlock(nested, item, [...path, key]));
    }
    const items: unknown[] = input == null ? [] : Array.isArray(input) ? input : [input];
    const isSingle = nested.nesting === 'single' || nested.nesting === 'group';
    const maxItems = isSingle ? 1 : nested.maxItems || Infinity;
    if (items.length < nested.minItems)
      refuse(path, isSingle ? 'is required' : `needs at least ${nested.minItems} of these blocks`);
    if (items.length > maxItems) refuse(path, `allows at most ${maxItems} of these blocks`);
    if (isSingle)
      return items.length === 0 && nested.nesting === 'single' ? null : checkBlock(nested, items[0] ?? {}, path);
    const blocks = items.map((item, index) => checkBlock(nested, item, [...path, index]));
    return nested.nesting === 'set' ? withoutDuplicates(blockType(nested), blocks) : blocks;
  }

  return { value: (checkBlock(schema, config, []) ?? {}) as Values, diagnostics };
}
