import { withoutGoTypes } from '../gob/go-value.js';
import { numberText } from '../values/numbers.js';
import { type BlockSchema, blockType, typeAt, type ValueType } from '../values/schema.js';
import { hasUnknown, isRecord, mapValues, own, UNKNOWN } from '../values/value.js';
import type { ResourceConfig } from './messages.js';

/** What protocol 4 puts in place of an unknown value. */
export const UNKNOWN_TEXT = '74D93920-ED26-11E3-AC10-0800200C9A66';

function markUnknown(type: ValueType, value: unknown): unknown {
  if (value === UNKNOWN_TEXT) return UNKNOWN;
  if (isRecord(value)) return mapValues(value, (item, key) => markUnknown(typeAt(type, key), item));
  if (!Array.isArray(value)) return value;
  const isListOfParts = type[0] === 'map' || type[0] === 'object';
  const items = value.map((item) => markUnknown(isListOfParts ? type : typeAt(type, 0), item));
  // An unknown element of a list may turn out to be several, and one of a set has no key yet.
  return items.includes(UNKNOWN) || (type[0] === 'set' && hasUnknown(items)) ? UNKNOWN : items;
}

/** The configuration that a host sent, in plain values. */
export function readConfig(schema: BlockSchema, config: ResourceConfig = {}): Record<string, unknown> {
  const values = markUnknown(blockType(schema), withoutGoTypes(config.Config ?? {})) as Record<string, unknown>;
  // Some hosts only list an unknown attribute, and leave it out of the values.
  const unknownNames = (config.ComputedKeys ?? []).map((key) => key.split('.')[0] ?? '');
  const unmarked = unknownNames.filter((name) => !hasUnknown(own(values, name)));
  return { ...values, ...Object.fromEntries(unmarked.map((name) => [name, UNKNOWN])) };
}

/** A configuration as Terraform 0.11 would send it. Without a schema, values go as they are. */
export function writeConfig(schema: BlockSchema | null, values: Record<string, unknown>): ResourceConfig {
  const ComputedKeys: string[] = [];

  function writeBlock(
    block: BlockSchema | null,
    record: Record<string, unknown>,
    prefix: string,
  ): Record<string, unknown> {
    const entries = Object.entries(record).flatMap(([name, value]): [string, unknown][] => {
      const nested = own(block?.blocks, name);
      if (value == null) return [];
      // A Go provider takes a list for unknown only if it holds an unknown element.
      const kind = own(block?.attributes, name)?.type[0];
      if (value === UNKNOWN && (kind === 'list' || kind === 'set')) return [[name, write([UNKNOWN], prefix + name)]];
      if (!nested || value === UNKNOWN) return [[name, write(value, prefix + name)]];
      const items = (Array.isArray(value) ? value : [value]) as Record<string, unknown>[];
      if (!items.every(isRecord)) return [[name, write(UNKNOWN, prefix + name)]];
      return items.length === 0
        ? []
        : [[name, items.map((item, index) => writeBlock(nested, item, `${prefix}${name}.${index}.`))]];
    });
    return Object.fromEntries(entries);
  }

  function write(value: unknown, key: string): unknown {
    if (value === UNKNOWN) {
      ComputedKeys.push(key);
      return UNKNOWN_TEXT;
    }
    if (Array.isArray(value)) {
      if (value.includes(UNKNOWN)) ComputedKeys.push(key);
      return value.map((item, index) => (item === UNKNOWN ? UNKNOWN_TEXT : write(item, `${key}.${index}`)));
    }
    if (isRecord(value)) return writeBlock(null, value, `${key}.`);
    return typeof value === 'bigint' ? numberText(String(value)) : value;
  }

  const Config = writeBlock(schema, values, '');
  return { ComputedKeys, Raw: Config, Config };
}
