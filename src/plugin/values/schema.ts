import { isRecord, mapValues, MAX_DEPTH, own } from './value.js';

/** A Terraform type, in the JSON form that the protocol uses. */
export type ValueType =
  | 'string'
  | 'number'
  | 'bool'
  | 'dynamic'
  | ['list' | 'set' | 'map', ValueType]
  | ['object', { [name: string]: ValueType }]
  | ['tuple', ValueType[]];

export interface AttributeSchema {
  type: ValueType;
  required: boolean;
  optional: boolean;
  computed: boolean;
  sensitive: boolean;
  description: string;
  /** Only the configuration has the value: it is null in every plan and state. */
  writeOnly?: boolean;
  /** Why the attribute should no longer be used. It may be empty. */
  deprecated?: string;
  /** Protocol 6 only: the attribute holds objects whose own attributes have flags. */
  nested?: NestedSchema;
}

export interface BlockSchema {
  attributes: Record<string, AttributeSchema>;
  blocks: Record<string, NestedSchema>;
}

export interface NestedSchema extends BlockSchema {
  /** A `group` is a `single` that is never null. */
  nesting: 'single' | 'group' | 'list' | 'set' | 'map';
  minItems: number;
  /** 0 for no limit. */
  maxItems: number;
}

/** Every protocol numbers them in this order, from 1. */
export const NESTINGS: NestedSchema['nesting'][] = ['single', 'list', 'set', 'map', 'group'];

export interface Schema extends BlockSchema {
  /** The version of the state's layout. */
  version: number;
}

export interface FunctionSchema {
  parameters: { name: string; type: ValueType }[];
  /** Takes any number of further arguments. */
  variadic?: { name: string; type: ValueType };
  returns: ValueType;
  summary: string;
}

/** A schema is null where the provider is too old to describe itself. */
export interface ProviderSchema {
  provider: Schema | null;
  resources: Record<string, Schema | null>;
  dataSources: Record<string, Schema | null>;
  /** Protocol 4 has neither of these. */
  ephemeralResources?: Record<string, Schema>;
  functions?: Record<string, FunctionSchema>;
}

export const COMPUTED_ID: AttributeSchema = {
  type: 'string',
  required: false,
  optional: false,
  computed: true,
  sensitive: false,
  description: '',
};

export function blockType({ attributes, blocks }: BlockSchema): ValueType {
  return ['object', { ...mapValues(attributes, ({ type }) => type), ...mapValues(blocks, nestedType) }];
}

export function nestedType(nested: NestedSchema): ValueType {
  const element = blockType(nested);
  if (nested.nesting === 'single' || nested.nesting === 'group') return element;
  return [nested.nesting, element];
}

/** The type of what a collection, object or tuple holds at this key. */
export function typeAt(type: ValueType, key: string | number): ValueType {
  if (typeof type === 'string') return 'dynamic';
  if (type[0] === 'object') return own(type[1], String(key)) ?? 'dynamic';
  return type[0] === 'tuple' ? (type[1][Number(key)] ?? 'dynamic') : type[1];
}

/** Whether the attribute or block of this name is sensitive, or holds anything that is. */
export function holdsSensitive(block: BlockSchema, name: string): boolean {
  const attribute = own(block.attributes, name);
  if (attribute?.sensitive) return true;
  const nested = attribute?.nested ?? own(block.blocks, name);
  if (!nested) return false;
  return Object.keys({ ...nested.attributes, ...nested.blocks }).some((inner) => holdsSensitive(nested, inner));
}

export function parseType(json: unknown, depth = 0): ValueType {
  if (json === 'string' || json === 'number' || json === 'bool' || json === 'dynamic') return json;
  if (Array.isArray(json) && depth < MAX_DEPTH) {
    const [kind, inner] = json as unknown[];
    const parse = (item: unknown): ValueType => parseType(item, depth + 1);
    if (kind === 'list' || kind === 'set' || kind === 'map') return [kind, parse(inner)];
    if (kind === 'object' && isRecord(inner)) return [kind, mapValues(inner, parse)];
    if (kind === 'tuple' && Array.isArray(inner)) return [kind, inner.map(parse)];
  }
  throw new Error(`${JSON.stringify(json)?.slice(0, 100)} is not a Terraform type`);
}
