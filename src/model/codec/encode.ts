import { sortedKeys } from '../go/text.js';
import { type Field, type Fields, Kind, type Layout, Shape, WireType, wireTypeOf } from './layout.js';
import { fits, misfit } from './values.js';
import { Writer } from './writer.js';

const KEY_TAG = (1 << 3) | WireType.Delimited;
const VALUE_NUMBER = 2 << 3;
const NOTHING: Fields = {};

function writeValue(writer: Writer, field: Field, value: unknown): void {
  if (!fits(field.kind, value)) throw misfit(field, value);
  switch (field.kind) {
    case Kind.String:
      return writer.string(value as string);
    case Kind.Bytes:
      return writer.bytes(value as Uint8Array);
    case Kind.Message: {
      const start = writer.open();
      writeMessage(writer, field.message!, value as Fields);
      return writer.close(start);
    }
    case Kind.Bool:
      return writer.uint32(value ? 1 : 0);
    case Kind.Int32:
    case Kind.Uint32:
      return writer.int32(value as number);
    case Kind.Int64:
    case Kind.Uint64:
      return writer.int64(typeof value === 'bigint' ? value : BigInt(value as number));
  }
}

/** Never packed: a client of 2016 cannot read that. */
function writeList(writer: Writer, field: Field, items: unknown): void {
  if (!Array.isArray(items)) throw misfit(field, items, 'an array');
  for (let at = 0; at < items.length; at++) {
    writer.uint32(field.tag);
    writeValue(writer, field, items[at]);
  }
}

/** A client of 2016 reads an entry by position, so key and value are both written, even when empty. */
function writeMap(writer: Writer, field: Field, map: unknown): void {
  if (!fits(Kind.Message, map)) throw misfit(field, map, 'an object');
  for (const key of sortedKeys(map as Fields)) {
    writer.uint32(field.tag);
    const start = writer.open();
    writer.uint32(KEY_TAG);
    writer.string(key);
    writer.uint32(VALUE_NUMBER | wireTypeOf(field.kind));
    writeValue(writer, field, (map as Fields)[key]);
    writer.close(start);
  }
}

function writeMessage(writer: Writer, { fields }: Layout, message: Fields): void {
  for (let at = 0; at < fields.length; at++) {
    const field = fields[at]!;
    const value = message[field.name] ?? (field.shape === Shape.Always ? NOTHING : undefined);
    if (value === undefined || value === field.zero) continue;
    if (field.shape === Shape.List) writeList(writer, field, value);
    else if (field.shape === Shape.Map) writeMap(writer, field, value);
    else {
      writer.uint32(field.tag);
      writeValue(writer, field, value);
    }
  }
}

/** Taken while in use, in case a getter of the message encodes something too. */
let idleWriter: Writer | undefined;

/** `keep` must copy what it wants of the bytes, since the next message overwrites them. */
export function encodeMessage<Kept>(layout: Layout, message: Fields, keep: (bytes: Uint8Array) => Kept): Kept {
  const writer = idleWriter ?? new Writer();
  idleWriter = undefined;
  writeMessage(writer, layout, message);
  const kept = keep(writer.written());
  writer.reset();
  idleWriter = writer;
  return kept;
}
