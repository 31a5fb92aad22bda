import { BbsError } from '../errors.js';
import { MAX_NESTING, MAX_REQUEST_PARTS, TOO_DEEP } from '../limits.js';
import { emptyMessage, setEntry } from './create.js';
import { type Field, type Fields, Kind, type Layout, Shape, WireType, wireTypeOf, zeroOf } from './layout.js';
import { Reader, wrongType } from './reader.js';

class Decoder extends Reader {
  #depth = 0;
  partsLeft = 2 ** 30 - 1;

  /** Merges what lies before the limit into the message. */
  fields({ byNumber }: Layout, message: Fields): Fields {
    while (this.at < this.limit) {
      const tag = this.tag();
      const number = tag >>> 3;
      const field = number < byNumber.length ? byNumber[number] : undefined;
      if (field === undefined) this.skip(tag);
      else if (tag !== field.tag) this.#packed(field, tag, message);
      else if (field.shape === Shape.List) this.#item(field, message);
      else if (field.shape === Shape.Map) this.#entry(field, message[field.name] as Fields);
      else if (field.kind === Kind.Message) message[field.name] = this.#nested(field.message!, message[field.name]);
      else message[field.name] = this.#value(field);
    }
    return message;
  }

  #item(field: Field, message: Fields): void {
    const items = message[field.name] as unknown[];
    // A push makes room for 17 items, where most lists have one.
    if (items.length === 0) message[field.name] = [this.#value(field)];
    else items.push(this.#value(field));
  }

  #value(field: Field): unknown {
    switch (field.kind) {
      case Kind.String:
        return this.string();
      case Kind.Bytes:
        return this.bytes();
      case Kind.Message:
        return this.#nested(field.message!, undefined);
      case Kind.Bool:
        return this.bool();
      case Kind.Int32:
        return this.int32();
      case Kind.Uint32:
        return this.int32() >>> 0;
      case Kind.Int64:
      case Kind.Uint64:
        return this.int64(field.kind === Kind.Int64);
    }
  }

  /** Narrows the limit to the value that comes next, and gives the one to restore. */
  #enter(): number {
    if (--this.partsLeft < 0) {
      throw new BbsError('InvalidRequest', `a request is limited to ${MAX_REQUEST_PARTS} nested messages`);
    }
    const outer = this.limit;
    this.limit = this.end();
    return outer;
  }

  #nested(layout: Layout, earlier: unknown): Fields {
    const outer = this.#enter();
    if (layout.nests && ++this.#depth > MAX_NESTING) throw new BbsError('InvalidRequest', TOO_DEEP);
    const message = this.fields(layout, (earlier as Fields | undefined) ?? emptyMessage(layout));
    if (layout.nests) this.#depth--;
    this.limit = outer;
    return message;
  }

  #entry(field: Field, map: Fields): void {
    const outer = this.#enter();
    let key = '';
    let value: unknown;
    while (this.at < this.limit) {
      const tag = this.tag();
      const number = tag >>> 3;
      if (number > 2) this.skip(tag);
      else if ((tag & 7) !== (number === 1 ? WireType.Delimited : wireTypeOf(field.kind))) throw wrongType(field, tag);
      else if (number === 1) key = this.string();
      else value = this.#value(field);
    }
    setEntry(map, key, value ?? (field.message ? emptyMessage(field.message) : zeroOf(field.kind)));
    this.limit = outer;
  }

  /** A list of numbers is the one field that may come in a second wire type. */
  #packed(field: Field, tag: number, message: Fields): void {
    if (field.shape !== Shape.List || (tag & 7) !== WireType.Delimited) throw wrongType(field, tag);
    const outer = this.#enter();
    const items = message[field.name] as unknown[];
    while (this.at < this.limit) items.push(this.#value(field));
    this.limit = outer;
  }

  root(layout: Layout): Fields {
    if (layout.nests) this.#depth++;
    return this.fields(layout, emptyMessage(layout));
  }
}

export function decodeMessage(layout: Layout, bytes: Uint8Array): Fields {
  if (!ArrayBuffer.isView(bytes)) throw new TypeError('decode takes a Uint8Array');
  const decoder = new Decoder(bytes);
  if (bytes.length > MAX_REQUEST_PARTS && layout.name.endsWith('Request')) decoder.partsLeft = MAX_REQUEST_PARTS;
  return decoder.root(layout);
}
