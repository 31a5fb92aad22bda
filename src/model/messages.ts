import {
  create as createMessage,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';
import * as schemas from './schemas.js';

type Schemas = typeof schemas;
type NameOf<Export> = Export extends `${infer Name}Schema`
  ? Export extends `${string}_${string}`
    ? never
    : Name
  : never;
type SchemaOf<Name extends MessageName> = Extract<Schemas[`${Name}Schema`], DescMessage>;

export type MessageName = NameOf<keyof Schemas>;
export type Message<Name extends MessageName> = MessageShape<SchemaOf<Name>>;
/** A message with any of its fields left out. */
export type MessageInit<Name extends MessageName> = MessageInitShape<SchemaOf<Name>>;

function schemaOf<Name extends MessageName>(type: Name): SchemaOf<Name> {
  return schemas[`${type}Schema`] as SchemaOf<Name>;
}

export function create<Name extends MessageName>(type: Name, fields?: MessageInit<Name>): Message<Name> {
  return createMessage(schemaOf(type), fields);
}

export function encode<Name extends MessageName>(type: Name, message: MessageInit<Name>): Uint8Array {
  return toBinary(schemaOf(type), create(type, message));
}

export function decode<Name extends MessageName>(type: Name, bytes: Uint8Array): Message<Name> {
  return fromBinary(schemaOf(type), bytes, { readUnknownFields: false });
}
