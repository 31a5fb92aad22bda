import { GobError } from './types.js';

const narrowed = (value: bigint): number | bigint => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

/** Reads gob's scalars from one message. */
export class GobReader {
  private offset = 0;

  constructor(private readonly buffer: Buffer) {}

  get remaining(): number {
    return this.buffer.length - this.offset;
  }

  uint(): number | bigint {
    const first = this.buffer[this.offset++];
    if (first === undefined) throw new GobError('a message ends in the middle of a value');
    if (first < 128) return first;
    const size = 256 - first;
    if (size > 8) throw new GobError('an integer is longer than 8 bytes');
    const digits = this.take(size);
    return size <= 6 ? digits.readUIntBE(0, size) : narrowed(BigInt(`0x${digits.toString('hex')}`));
  }

  int(): number | bigint {
    const folded = this.uint();
    if (typeof folded === 'number') return folded % 2 === 0 ? folded / 2 : -(folded + 1) / 2;
    return narrowed(folded & 1n ? ~(folded >> 1n) : folded >> 1n);
  }

  count(): number {
    const count = this.uint();
    if (typeof count === 'bigint') throw new GobError(`a count of ${count} is too large`);
    return count;
  }

  float(): number {
    const bits = Buffer.alloc(8);
    bits.writeBigUInt64BE(BigInt(this.uint()));
    return bits.readDoubleLE();
  }

  bytes(): Buffer {
    return this.take(this.count());
  }

  private take(size: number): Buffer {
    if (size > this.remaining) throw new GobError('a message ends in the middle of a value');
    return this.buffer.subarray(this.offset, (this.offset += size));
  }
}

/** Writes gob's scalars. */
export class GobWriter {
  private buffer = Buffer.allocUnsafe(64);
  private length = 0;

  uint(value: number | bigint): this {
    if (value < 0 || value >= 2n ** 64n) throw new GobError(`${value} does not fit in 64 bits`);
    if (value < 128) {
      this.reserve(1);
      this.buffer[this.length++] = Number(value);
      return this;
    }
    const hex = value.toString(16);
    const digits = Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, 'hex');
    return this.raw(Uint8Array.of(256 - digits.length)).raw(digits);
  }

  int(value: number | bigint): this {
    const wide = BigInt(value);
    if (BigInt.asIntN(64, wide) !== wide) throw new GobError(`${value} does not fit in 64 bits`);
    return this.uint(wide < 0n ? (~wide << 1n) | 1n : wide << 1n);
  }

  float(value: number): this {
    const bits = Buffer.alloc(8);
    bits.writeDoubleLE(value);
    return this.uint(bits.readBigUInt64BE());
  }

  bytes(value: Uint8Array): this {
    return this.uint(value.length).raw(value);
  }

  string(value: string): this {
    return this.bytes(Buffer.from(value));
  }

  raw(value: Uint8Array): this {
    this.reserve(value.length);
    this.buffer.set(value, this.length);
    this.length += value.length;
    return this;
  }

  finish(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  private reserve(size: number): void {
    if (this.length + size <= this.buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.buffer.length * 2, this.length + size + 64));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }
}
