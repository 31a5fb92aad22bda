// The descriptors of the messages, flattened into tables that the codecs can walk quickly.
import { type DescEnum, type DescField, type DescMessage, getOption, ScalarType } from '@bufbuild/protobuf';
import { always, inline, key, key_2016, last_field_2016, omit_empty } from '../generated/options_pb.js';
import * as schemas from '../schemas.js';

export const enum Kind {
  String,
  Bytes,
  Message,
  Bool,
  Int32,
  Uint32,
  Int64,
  Uint64,
}

export const enum Shape {
  /** Its zero value is not written. */
  Plain,
  /** Absent differs from zero or empty. */
  Optional,
  /** A nested message that is never absent. */
  Always,
  List,
  /** Keys are always strings. */
  Map,
}

export const enum WireType {
  Varint = 0,
  Fixed64 = 1,
  Delimited = 2,
  StartGroup = 3,
  EndGroup = 4,
  Fixed32 = 5,
}

export interface Field {
  name: string;
  number: number;
  /** The field number and wire type, as they precede a value or a map entry. */
  tag: number;
  /** Of the value, a list's items or a map's values. An enum is an Int32. */
  kind: Kind;
  shape: Shape;
  /** What an unset field holds, unless it needs an object of its own. */
  zero: unknown;
  message: Layout | undefined;
  enum: DescEnum | undefined;
  json: { key: string; key2016: string; inline: boolean; omitEmpty: boolean; knownIn2016: boolean };
}

export interface Layout {
  name: string;
  typeName: string;
  /** In the order of their declaration, which is that of JSON. */
  fields: Field[];
  byNumber: (Field | undefined)[];
  /** Counts towards the nesting limit. */
  nests: boolean;
  /** The fields that a message has as properties even when they are unset. */
  present: Field[];
  /** Keeps the engine's hidden class for those properties alive. */
  specimen: object;
}

/** A message as the codecs see it. */
export type Fields = Record<string, unknown>;

const FIRST_OWN_FIELD = 1000;
/**
 * V8 turns an object that gains more properties than this by computed keys into a slow hash table, unless it has seen
 * their order defined before. So larger messages always have every property, in the order of their specimen.
 */
const MANY_FIELDS = 15;

const KINDS: Partial<Record<ScalarType, Kind>> = {
  [ScalarType.STRING]: Kind.String,
  [ScalarType.BYTES]: Kind.Bytes,
  [ScalarType.BOOL]: Kind.Bool,
  [ScalarType.INT32]: Kind.Int32,
  [ScalarType.UINT32]: Kind.Uint32,
  [ScalarType.INT64]: Kind.Int64,
  [ScalarType.UINT64]: Kind.Uint64,
};

const NO_BYTES = new Uint8Array();

export function zeroOf(kind: Kind): unknown {
  return ['', NO_BYTES, undefined, false, 0, 0, 0n, 0n][kind];
}

export function wireTypeOf(kind: Kind): WireType {
  return kind <= Kind.Message ? WireType.Delimited : WireType.Varint;
}

function kindOf(field: DescField): Kind {
  const kind = field.message ? Kind.Message : field.enum ? Kind.Int32 : KINDS[field.scalar];
  const supported = !field.oneof && (field.fieldKind !== 'map' || field.mapKey === ScalarType.STRING);
  if (kind === undefined || !supported) throw new Error(`the codec does not support the type of ${field.toString()}`);
  return kind;
}

function shapeOf(field: DescField): Shape {
  if (field.fieldKind === 'list') return Shape.List;
  if (field.fieldKind === 'map') return Shape.Map;
  if (field.message) return getOption(field, always) ? Shape.Always : Shape.Optional;
  return field.proto.proto3Optional ? Shape.Optional : Shape.Plain;
}

function compileField(field: DescField, last2016: number): Field {
  const [kind, shape] = [kindOf(field), shapeOf(field)];
  return {
    name: field.localName,
    number: field.number,
    tag: (field.number << 3) | (shape === Shape.Map ? WireType.Delimited : wireTypeOf(kind)),
    kind,
    shape,
    zero: shape === Shape.Plain ? zeroOf(kind) : undefined,
    message: field.message && layoutOf(field.message.name),
    enum: field.enum,
    json: {
      key: getOption(field, key) || field.name,
      key2016: getOption(field, key_2016),
      inline: getOption(field, inline),
      omitEmpty: getOption(field, omit_empty),
      knownIn2016: field.number <= last2016,
    },
  };
}

function objectWith(properties: string[], value: unknown): object {
  const object = {};
  for (const name of properties)
    Object.defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true });
  return object;
}

const layouts = new Map<string, Layout>();

export function layoutOf(name: string): Layout {
  const known = layouts.get(name);
  if (known) return known;
  const schema = (schemas as Record<string, unknown>)[`${name}Schema`] as DescMessage | undefined;
  if (schema?.kind !== 'message') throw new TypeError(`there is no BBS message named ${name}`);
  const layout: Layout = {
    name,
    typeName: schema.typeName,
    fields: [],
    byNumber: [],
    nests: name === 'Action',
    present: [],
    specimen: {},
  };
  // Registered before its fields, which may lead back to it.
  layouts.set(name, layout);
  const last2016 = getOption(schema, last_field_2016) || FIRST_OWN_FIELD - 1;
  layout.fields = schema.fields.map((field) => compileField(field, last2016));
  const length = Math.max(0, ...layout.fields.map((field) => field.number)) + 1;
  layout.byNumber = new Array<Field | undefined>(length).fill(undefined);
  for (const field of layout.fields) layout.byNumber[field.number] = field;
  layout.present = layout.fields.filter(
    (field) => layout.fields.length > MANY_FIELDS || field.shape !== Shape.Optional,
  );
  // Twice, so that each property is known to hold both small integers and other values.
  for (const value of [0, null])
    layout.specimen = objectWith(['$typeName', ...layout.present.map((field) => field.name)], value);
  return layout;
}

/** A layout to which every other field is unknown. */
export function partOf(whole: Layout, names: readonly PropertyKey[]): Layout {
  return {
    ...whole,
    byNumber: whole.byNumber.map((field) => (field && names.includes(field.name) ? field : undefined)),
  };
}
