const FIRST_CAPACITY = 16 * 1024;
/** A buffer that grew beyond this for one large message is not kept. */
const KEPT_CAPACITY = 1024 * 1024;
/** Below this length, a loop is faster than a call into the platform. */
const SHORT_TEXT = 64;
const LONGEST_VARINT = 10;

const encoder = new TextEncoder();
/** Splits a bigint into halves without making more bigints. */
const halves = new DataView(new ArrayBuffer(8));

/** Writes protobuf's primitives into a buffer that is used again for each message. */
export class Writer {
  #bytes = new Uint8Array(FIRST_CAPACITY);
  #end = 0;

  reset(): void {
    if (this.#bytes.length > KEPT_CAPACITY) this.#bytes = new Uint8Array(FIRST_CAPACITY);
    this.#end = 0;
  }

  /** A view that holds until the next reset. */
  written(): Uint8Array {
    return this.#bytes.subarray(0, this.#end);
  }

  #reserve(count: number): void {
    if (this.#end + count <= this.#bytes.length) return;
    const larger = new Uint8Array(Math.max(this.#end + count, this.#bytes.length * 2));
    larger.set(this.#bytes.subarray(0, this.#end));
    this.#bytes = larger;
  }

  uint32(value: number): void {
    this.#reserve(LONGEST_VARINT);
    const bytes = this.#bytes;
    let end = this.#end;
    for (; value > 0x7f; value >>>= 7) bytes[end++] = value | 0x80;
    bytes[end++] = value;
    this.#end = end;
  }

  int32(value: number): void {
    if (value >= 0) this.uint32(value);
    else this.#wide(value >>> 0, 0xffff_ffff);
  }

  /** Signed or not. */
  int64(value: bigint): void {
    halves.setBigInt64(0, value, true);
    this.#wide(halves.getUint32(0, true), halves.getUint32(4, true));
  }

  #wide(low: number, high: number): void {
    this.#reserve(LONGEST_VARINT);
    const bytes = this.#bytes;
    let end = this.#end;
    while (high !== 0 || low > 0x7f) {
      bytes[end++] = low | 0x80;
      low = ((low >>> 7) | (high << 25)) >>> 0;
      high >>>= 7;
    }
    bytes[end++] = low;
    this.#end = end;
  }

  bytes(value: Uint8Array): void {
    this.uint32(value.length);
    this.#reserve(value.length);
    this.#bytes.set(value, this.#end);
    this.#end += value.length;
  }

  string(text: string): void {
    if (text.length < SHORT_TEXT && this.#shortAscii(text)) return;
    const start = this.open();
    this.#reserve(text.length * 3);
    this.#end += encoder.encodeInto(text, this.#bytes.subarray(start)).written;
    this.close(start);
  }

  #shortAscii(text: string): boolean {
    const { length } = text;
    this.#reserve(length + 1);
    const bytes = this.#bytes;
    const start = this.#end + 1;
    let seen = 0;
    for (let at = 0; at < length; at++) {
      const code = text.charCodeAt(at);
      seen |= code;
      bytes[start + at] = code;
    }
    if (seen > 0x7f) return false;
    bytes[start - 1] = length;
    this.#end = start + length;
    return true;
  }

  /** Begins a value whose length is not known yet, on the guess that the length takes one byte. */
  open(): number {
    this.#reserve(1);
    return ++this.#end;
  }

  close(start: number): void {
    const length = this.#end - start;
    if (length <= 0x7f) {
      this.#bytes[start - 1] = length;
      return;
    }
    const extra = Math.floor((31 - Math.clz32(length)) / 7);
    this.#reserve(extra + LONGEST_VARINT);
    this.#bytes.copyWithin(start + extra, start, this.#end);
    this.#end = start - 1;
    this.uint32(length);
    this.#end += length;
  }
}
