import type { DescMessage, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { checkMessage } from './codec/check.js';
import { complete, emptyMessage } from './codec/create.js';
import { decodeMessage } from './codec/decode.js';
import { encodeMessage } from './codec/encode.js';
import { type Fields, type Layout, layoutOf, partOf } from './codec/layout.js';
import type * as schemas from './schemas.js';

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

/** Fills in the fields that are left out, at every depth. What is a whole message already is kept, not copied. */
export function create<Name extends MessageName>(type: Name, fields?: MessageInit<Name>): Message<Name> {
  const layout = layoutOf(type);
  return (fields ? complete(layout, fields as Fields) : emptyMessage(layout)) as Message<Name>;
}

/** Protobuf that peers of both eras read. Equal messages give equal bytes. */
export function encode<Name extends MessageName>(type: Name, message: MessageInit<Name>): Uint8Array {
  return encodeMessage(layoutOf(type), message as Fields, (bytes) => bytes.slice());
}

/** As `encode`, for a caller who converts the bytes at once and so needs no buffer for them. */
export function encodeAs<Name extends MessageName, Form>(
  type: Name,
  message: MessageInit<Name>,
  convert: (bytes: Uint8Array) => Form,
): Form {
  return encodeMessage(layoutOf(type), message as Fields, convert);
}

/**
 * Skips unknown fields. Throws a `BbsError`: `InvalidProtobufMessage` for malformed bytes, and `InvalidRequest` for
 * those that pass a limit.
 */
export function decode<Name extends MessageName>(type: Name, bytes: Uint8Array): Message<Name> {
  return decodeMessage(layoutOf(type), bytes) as Message<Name>;
}

/** Makes a `decode` that reads only these fields, and leaves the others unset. */
export function decoderOf<Name extends MessageName>(
  type: Name,
  names: readonly (keyof Message<Name>)[],
): (bytes: Uint8Array) => Message<Name> {
  let part: Layout | undefined;
  return (bytes) => decodeMessage((part ??= partOf(layoutOf(type), names)), bytes) as Message<Name>;
}

/** As `decoderOf`, for bytes that may be damaged: it refuses all that `decode` does. The other fields are absent. */
export function skimmer<Name extends MessageName, Key extends keyof Message<Name> & string>(
  type: Name,
  names: readonly Key[],
): (bytes: Uint8Array) => Pick<Message<Name>, Key> {
  let part: Layout | undefined;
  return (bytes) => {
    const whole = layoutOf(type);
    part ??= { ...partOf(whole, names), present: whole.present.filter(({ name }) => names.includes(name as Key)) };
    checkMessage(whole, bytes);
    return decodeMessage(part, bytes) as Message<Name>;
  };
}

/** A copy that shares nothing with the original. */
export function copy<Name extends MessageName>(type: Name, message: MessageInit<Name>): Message<Name> {
  return decode(type, encode(type, message));
}

/** Whether two messages mean the same on the wire. */
export function equals<Name extends MessageName>(type: Name, a: MessageInit<Name>, b: MessageInit<Name>): boolean {
  const [left, right] = [encode(type, a), encode(type, b)];
  return left.length === right.length && left.every((byte, at) => byte === right[at]);
}
