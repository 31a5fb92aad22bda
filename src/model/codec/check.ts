import { BbsError } from '../errors.js';
import { MAX_NESTING, TOO_DEEP } from '../limits.js';
import { type Field, Kind, type Layout, Shape, WireType, wireTypeOf } from './layout.js';
import { Reader, wrongType } from './reader.js';

/** Walks a message as the decoder does, and builds nothing. */
class Checker extends Reader {
  fields(layout: Layout, outerDepth: number): void {
    const [{ byNumber }, depth] = [layout, layout.nests ? outerDepth + 1 : outerDepth];
    if (depth > MAX_NESTING) throw new BbsError('InvalidRequest', TOO_DEEP);
    while (this.at < this.limit) {
      const tag = this.tag();
      const field = tag >>> 3 < byNumber.length ? byNumber[tag >>> 3] : undefined;
      if (field === undefined) this.skip(tag);
      else if (tag === field.tag && field.shape !== Shape.Map) this.#value(field, depth);
      else this.#group(field, tag, depth);
    }
  }

  #value(field: Field, depth: number): void {
    if (wireTypeOf(field.kind) === WireType.Varint) return void this.int32();
    const end = this.end();
    if (field.kind === Kind.Message) {
      const outer = this.limit;
      this.limit = end;
      this.fields(field.message!, depth);
      this.limit = outer;
    }
    this.at = end;
  }

  /** A map's entry, or a packed list of numbers. */
  #group(field: Field, tag: number, depth: number): void {
    const isGroup = field.shape === Shape.Map || field.shape === Shape.List;
    if (!isGroup || (tag & 7) !== WireType.Delimited) throw wrongType(field, tag);
    const outer = this.limit;
    this.limit = this.end();
    while (this.at < this.limit) {
      if (field.shape === Shape.Map) this.#entryPart(field, depth);
      else this.#value(field, depth);
    }
    this.limit = outer;
  }

  #entryPart(field: Field, depth: number): void {
    const tag = this.tag();
    const number = tag >>> 3;
    if (number <= 2 && (tag & 7) !== (number === 1 ? WireType.Delimited : wireTypeOf(field.kind)))
      throw wrongType(field, tag);
    if (number === 2) this.#value(field, depth);
    else this.skip(tag);
  }
}

/** Throws if decoding the whole message would. */
export function checkMessage(layout: Layout, bytes: Uint8Array): void {
  new Checker(bytes).fields(layout, 0);
}
