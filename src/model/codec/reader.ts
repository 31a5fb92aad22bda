import { BbsError } from '../errors.js';
import { fromUtf8 } from '../go/text.js';
import { type Field, WireType } from './layout.js';

/** Joins the halves of a bigint without making more bigints. */
const halves = new DataView(new ArrayBuffer(8));

/** Node's Buffer makes a string from a range of bytes several times faster than a TextDecoder, which needs a view. */
const sliceText = (globalThis as { Buffer?: { prototype: { utf8Slice?: SliceText } } }).Buffer?.prototype.utf8Slice;
type SliceText = (this: Uint8Array, start: number, end: number) => string;

function malformed(why: string): BbsError {
  return new BbsError('InvalidProtobufMessage', `not a valid protobuf message: ${why}`);
}

export function wrongType(field: Field, tag: number): BbsError {
  return malformed(`${field.name} has wire type ${tag & 7}`);
}

const cutShort = (): BbsError => malformed('it ends in the middle of a field');

/** Reads protobuf's primitives, and never past `limit`, which is the end of the innermost message. */
export class Reader {
  at = 0;
  limit: number;
  /** The upper half of the varint that was read last. */
  #high = 0;

  constructor(readonly source: Uint8Array) {
    this.limit = source.length;
  }

  /** The lower half of a varint, signed. */
  int32(): number {
    if (this.at >= this.limit) throw cutShort();
    const first = this.source[this.at++]!;
    this.#high = 0;
    return first < 0x80 ? first : this.#rest(first & 0x7f);
  }

  #rest(low: number): number {
    let high = 0;
    for (let shift = 7; shift < 70; shift += 7) {
      if (this.at >= this.limit) throw cutShort();
      const byte = this.source[this.at++]!;
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
      if (byte < 0x80) {
        this.#high = high;
        return low;
      }
    }
    throw malformed('a number is longer than 10 bytes');
  }

  bool(): boolean {
    return (this.int32() | this.#high) !== 0;
  }

  int64(signed: boolean): bigint {
    halves.setInt32(0, this.int32(), true);
    halves.setInt32(4, this.#high, true);
    return signed ? halves.getBigInt64(0, true) : halves.getBigUint64(0, true);
  }

  tag(): number {
    const tag = this.int32();
    if (tag >>> 3 === 0 || this.#high !== 0) throw malformed('a field number is out of range');
    return tag;
  }

  /** Reads a length, and gives the offset at which the value ends. */
  end(): number {
    const length = this.int32();
    if (length < 0 || this.#high !== 0 || length > this.limit - this.at) throw cutShort();
    return this.at + length;
  }

  string(): string {
    const end = this.end();
    const start = this.at;
    this.at = end;
    if (start === end) return '';
    return sliceText ? sliceText.call(this.source, start, end) : fromUtf8(this.source.subarray(start, end));
  }

  /** A copy, so that a record does not keep its whole request alive. */
  bytes(): Uint8Array {
    const end = this.end();
    const copy = new Uint8Array(this.source.subarray(this.at, end));
    this.at = end;
    return copy;
  }

  /** Passes over the value of an unknown field. */
  skip(tag: number): void {
    for (let groups = 0; ; tag = this.tag()) {
      const wireType = (tag & 7) as WireType;
      if (wireType === WireType.Varint) this.int32();
      else if (wireType === WireType.Delimited) this.at = this.end();
      else if (wireType === WireType.Fixed64) this.at += 8;
      else if (wireType === WireType.Fixed32) this.at += 4;
      else if (wireType === WireType.StartGroup) groups++;
      else if (wireType === WireType.EndGroup && groups > 0) groups--;
      else throw malformed(`field ${tag >>> 3} has wire type ${wireType}`);
      if (this.at > this.limit) throw cutShort();
      if (groups === 0) return;
    }
  }
}
