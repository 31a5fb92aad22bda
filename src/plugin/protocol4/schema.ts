import { decodeGob } from '../gob/decoder.js';
import { GobEncoder } from '../gob/encoder.js';
import { GoValue } from '../gob/go-value.js';
import { any, type GobType, int, mapOf, SelfEncoded, selfEncoding, sliceOf, struct, uint } from '../gob/types.js';
import { type BlockSchema, holdsSensitive, NESTINGS, type ValueType } from '../values/schema.js';
import { mapValues, MAX_DEPTH } from '../values/value.js';
import type { Block, ProviderSchema } from './messages.js';

const CTY = 'github.com/zclconf/go-cty/cty.';
const PRIMITIVES = { bool: 66, number: 78, string: 83 } as const;
const COLLECTIONS = { list: 'typeList', set: 'typeSet', map: 'typeMap' } as const;

const ENVELOPE = struct({ Version: int, Impl: any });
const IMPLEMENTATIONS = new Map<string, GobType>([
  [`${CTY}primitiveType`, struct({ Kind: uint })],
  ...Object.values(COLLECTIONS).map((name) => [CTY + name, struct({ ElementTypeT: selfEncoding })] as const),
  [`${CTY}typeObject`, struct({ AttrTypes: mapOf(selfEncoding) })],
  [`${CTY}typeTuple`, struct({ ElemTypes: sliceOf(selfEncoding) })],
]);

function implementation(type: ValueType): GoValue {
  // Protocol 4 has no dynamic type.
  if (type === 'dynamic') return implementation('string');
  if (typeof type === 'string') return new GoValue(`${CTY}primitiveType`, { Kind: PRIMITIVES[type] });
  if (type[0] === 'object') return new GoValue(`${CTY}typeObject`, { AttrTypes: mapValues(type[1], encodeType) });
  if (type[0] === 'tuple') return new GoValue(`${CTY}typeTuple`, { ElemTypes: type[1].map(encodeType) });
  return new GoValue(CTY + COLLECTIONS[type[0]], { ElementTypeT: encodeType(type[1]) });
}

/** A type travels as a gob stream of its own, and so does each type inside it. */
export function encodeType(type: ValueType): SelfEncoded {
  return new SelfEncoded(new GobEncoder(IMPLEMENTATIONS).encode([ENVELOPE, { Impl: implementation(type) }]));
}

export function decodeType(encoded: unknown, depth = 0): ValueType {
  if (!(encoded instanceof SelfEncoded) || depth > MAX_DEPTH) throw new Error("a schema's type is malformed");
  const { Impl } = decodeGob(encoded.bytes, (name, value) => new GoValue(name, value)) as { Impl?: GoValue };
  const fields = (Impl?.value ?? {}) as {
    Kind?: number;
    ElementTypeT?: unknown;
    AttrTypes?: Record<string, unknown>;
    ElemTypes?: unknown[];
  };
  const name = Impl?.type.split('.').at(-1);
  const decode = (inner: unknown): ValueType => decodeType(inner, depth + 1);
  if (name === 'typeObject') return ['object', mapValues(fields.AttrTypes ?? {}, decode)];
  if (name === 'typeTuple') return ['tuple', (fields.ElemTypes ?? []).map(decode)];
  const collection = (['list', 'set', 'map'] as const).find((kind) => COLLECTIONS[kind] === name);
  if (collection) return [collection, decode(fields.ElementTypeT)];
  return (['bool', 'number', 'string'] as const).find((kind) => PRIMITIVES[kind] === fields.Kind) ?? 'dynamic';
}

/** Passes every attribute's type through `encodeType` or `decodeType`. */
export function mapSchemaTypes(schema: ProviderSchema, map: (type: ValueType) => unknown): ProviderSchema {
  const mapBlock = ({ Attributes = {}, BlockTypes = {} }: Block = {}): Block => ({
    Attributes: mapValues(Attributes, (attribute) => ({
      ...attribute,
      Type: attribute.Type && (map(attribute.Type) as ValueType),
    })),
    BlockTypes: mapValues(BlockTypes, (nested) => ({ ...nested, Block: mapBlock(nested.Block) })),
  });
  return {
    ...schema,
    Provider: mapBlock(schema.Provider),
    ResourceTypes: mapValues(schema.ResourceTypes ?? {}, mapBlock),
    DataSources: mapValues(schema.DataSources ?? {}, mapBlock),
  };
}

export function toBlock({ attributes, blocks }: BlockSchema): Block {
  return {
    Attributes: mapValues(attributes, (attribute, name) => ({
      Type: attribute.type,
      Required: attribute.required,
      Optional: attribute.optional,
      Computed: attribute.computed,
      Sensitive: holdsSensitive({ attributes, blocks }, name),
      Description: attribute.description,
    })),
    BlockTypes: mapValues(blocks, (nested) => ({
      Block: toBlock(nested),
      Nesting: NESTINGS.indexOf(nested.nesting) + 1,
      MinItems: nested.minItems,
      MaxItems: nested.maxItems,
    })),
  };
}

export function fromBlock({ Attributes = {}, BlockTypes = {} }: Block = {}): BlockSchema {
  return {
    attributes: mapValues(Attributes, (attribute) => ({
      type: attribute.Type ?? 'dynamic',
      required: attribute.Required ?? false,
      optional: attribute.Optional ?? false,
      computed: attribute.Computed ?? false,
      sensitive: attribute.Sensitive ?? false,
      description: attribute.Description ?? '',
    })),
    blocks: mapValues(BlockTypes, (nested) => ({
      ...fromBlock(nested.Block),
      nesting: NESTINGS[(nested.Nesting ?? 1) - 1] ?? 'single',
      minItems: nested.MinItems ?? 0,
      maxItems: nested.MaxItems ?? 0,
    })),
  };
}
