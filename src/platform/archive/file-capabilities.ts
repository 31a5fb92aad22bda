// The capabilities that a tar archive gives its files. They are binary values in extended headers, which the tar parser
// reads as text and so garbles. This reads the same bytes beside it.
import { Header } from 'tar';

const BLOCK_BYTES = 512;
/** The parser skips larger ones too. */
const MAX_HEADER_BYTES = 2 ** 20;
const ATTRIBUTE = 'SCHILY.xattr.security.capability';
const EFFECTIVE = 1;

export interface FileCapabilities {
  /** A bit for each capability, by its number. */
  permitted: bigint;
  /** The program has them from its start, without asking. */
  effective: boolean;
}

/** Each record is `LENGTH NAME=VALUE\n`. */
function recordsIn(header: Buffer): Map<string, Buffer> {
  const records = new Map<string, Buffer>();
  for (let at = 0, length; (length = parseInt(header.toString('latin1', at, at + 10))) > 0; at += length) {
    const record = header.subarray(at, at + length - 1);
    const equals = record.indexOf('=');
    records.set(record.toString('latin1', record.indexOf(' ') + 1, equals), record.subarray(equals + 1));
  }
  return records;
}

/** The kernel's `vfs_cap_data`: flags, then the permitted and the inheritable set for each 32 capabilities. */
function decode(value: Buffer): FileCapabilities {
  const word = (index: number): bigint => BigInt(value.length >= 4 * index + 4 ? value.readUInt32LE(4 * index) : 0);
  return { permitted: word(1) | (word(3) << 32n), effective: (Number(word(0)) & EFFECTIVE) !== 0 };
}

export class CapabilityReader {
  /** By the name of the entry. */
  readonly found = new Map<string, FileCapabilities>();
  /** Content that is yet to be passed over. */
  #skipBytes = 0;
  /** The start of a header that the next chunk completes. */
  #pending: Buffer = Buffer.alloc(0);
  #records = new Map<string, Buffer>();

  write(chunk: Buffer): void {
    let data = this.#pending.length > 0 ? Buffer.concat([this.#pending, chunk]) : chunk;
    do {
      const skipped = Math.min(this.#skipBytes, data.length);
      this.#skipBytes -= skipped;
      data = data.subarray(skipped);
    } while (data.length >= BLOCK_BYTES && this.#readHeader(data));
    this.#pending = data;
  }

  /** False if it needs more data. */
  #readHeader(data: Buffer): boolean {
    const header = new Header(data);
    let size = header.size ?? 0;
    if (header.type === 'ExtendedHeader' && size <= MAX_HEADER_BYTES) {
      if (data.length < BLOCK_BYTES + size) return false;
      this.#records = recordsIn(data.subarray(BLOCK_BYTES, BLOCK_BYTES + size));
    } else {
      const [name, value] = [this.#records.get('path')?.toString() ?? header.path ?? '', this.#records.get(ATTRIBUTE)];
      if (value) this.found.set(name, decode(value));
      else this.found.delete(name);
      size = Math.max(0, Number(this.#records.get('size')?.toString()) || size);
      this.#records.clear();
    }
    this.#skipBytes = BLOCK_BYTES * (1 + Math.ceil(size / BLOCK_BYTES));
    return true;
  }
}
