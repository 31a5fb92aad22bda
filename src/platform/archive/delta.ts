// A tar archive as its changes from another, which the receiver has.
//
// The receiver first describes its archive in an index: for each entry, with its headers and padding, the first 8 bytes
// of its SHA-256 and 4 bytes of length. The changes are then a gzip stream of records, each of two 4-byte numbers: where
// its bytes start in the other archive, or NEW if they follow, and how many they are. Starts never go back, so the
// receiver reads its archive once. Numbers are big-endian. Another format would be another route.
import { createHash, type Hash } from 'node:crypto';
import { finished, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { causeOf, codeOf } from '../errors.js';

const BLOCK_BYTES = 512;
const FINGERPRINT_BYTES = 8;
const INDEX_ENTRY_BYTES = FINGERPRINT_BYTES + 4;
const RECORD_BYTES = 8;
const NEW = 0xffff_ffff;
/** In a tar header. */
const [SIZE_AT, SIZE_END, TYPE_AT] = [124, 136, 156];
/** Such an entry holds the long name of the next. */
const PAX_HEADER = 'x'.charCodeAt(0);

export class DeltaError extends Error {}

export function fingerprintOf(hash: Hash): string {
  return hash.digest().toString('hex', 0, FINGERPRINT_BYTES);
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

class ByteReader {
  /** How many bytes have been taken. */
  position = 0;
  #rest: Uint8Array = new Uint8Array();
  readonly #chunks: AsyncGenerator<Uint8Array>;

  constructor(chunks: Chunks) {
    this.#chunks = (async function* () {
      yield* chunks;
    })();
  }

  /** At most that many bytes, and none only at the end. */
  async some(most: number): Promise<Uint8Array> {
    while (this.#rest.length === 0) {
      const next = await this.#chunks.next();
      if (next.done) return this.#rest;
      this.#rest = next.value;
    }
    const taken = this.#rest.subarray(0, most);
    this.#rest = this.#rest.subarray(taken.length);
    this.position += taken.length;
    return taken;
  }

  /** Fewer only at the end. */
  async exactly(count: number): Promise<Buffer> {
    const pieces: Uint8Array[] = [];
    for (let left = count, piece; left > 0 && (piece = await this.some(left)).length > 0; left -= piece.length) {
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  }

  async *upTo(end: number): AsyncGenerator<Uint8Array> {
    while (this.position < end) {
      const piece = await this.some(end - this.position);
      if (piece.length === 0) throw new DeltaError('the changes end early, or name bytes that their base lacks');
      yield piece;
    }
  }
}

/** Bytes that are no tar archive get an index that matches nothing. */
export async function indexOfArchive(chunks: Chunks): Promise<Buffer> {
  const reader = new ByteReader(chunks);
  const entries: string[] = [];
  let [hash, start] = [createHash('sha256'), 0];
  for (let header; (header = await reader.exactly(BLOCK_BYTES)).length === BLOCK_BYTES;) {
    const size = Math.max(0, parseInt(header.toString('latin1', SIZE_AT, SIZE_END), 8) || 0);
    hash.update(header);
    let left = Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
    for (let piece; left > 0 && (piece = await reader.some(left)).length > 0; left -= piece.length) hash.update(piece);
    if (header[TYPE_AT] === PAX_HEADER) continue;
    entries.push(fingerprintOf(hash) + (reader.position - start).toString(16).padStart(8, '0'));
    [hash, start] = [createHash('sha256'), reader.position];
  }
  return Buffer.from(entries.join(''), 'hex');
}

export interface DeltaPart {
  fingerprint: string;
  bytes: number;
  chunks: () => Iterable<Buffer>;
}

/** For each part, where it starts in the indexed archive, if it is there. */
export function findParts(parts: readonly DeltaPart[], index: Buffer): (number | undefined)[] {
  const starts = new Map<string, number>();
  for (let at = 0, start = 0; at + INDEX_ENTRY_BYTES <= index.length; at += INDEX_ENTRY_BYTES) {
    starts.set(index.toString('hex', at, at + FINGERPRINT_BYTES), start);
    start += index.readUInt32BE(at + FINGERPRINT_BYTES);
  }
  let end = 0;
  return parts.map(({ fingerprint, bytes }) => {
    const start = starts.get(fingerprint) ?? -1;
    if (start < end) return undefined;
    end = start + bytes;
    return start;
  });
}

function recordOf(start: number, length: number): Buffer {
  const record = Buffer.allocUnsafe(RECORD_BYTES);
  record.writeUInt32BE(start);
  record.writeUInt32BE(length, 4);
  return record;
}

/** The changes, yet to be compressed. `starts` are from `findParts`. */
export function* deltaOf(parts: readonly DeltaPart[], starts: readonly (number | undefined)[]): Generator<Buffer> {
  for (let at = 0; at < parts.length;) {
    const [first, start] = [at, starts[at]];
    let length = 0;
    do length += parts[at++]!.bytes;
    while (at < parts.length && starts[at] === (start === undefined ? undefined : start + length));
    yield recordOf(start ?? NEW, length);
    for (const part of start === undefined ? parts.slice(first, at) : []) yield* part.chunks();
  }
}

/** The new archive. `compressed` is left open, whatever is wrong with it. */
export async function* applyDelta(compressed: Readable, base: Chunks): AsyncGenerator<Uint8Array> {
  const plain = compressed.pipe(createGunzip({ chunkSize: 256 * 1024 }));
  const unwatch = finished(compressed, (error) => error && plain.destroy(error));
  const [changes, old] = [new ByteReader(plain), new ByteReader(base)];
  try {
    for (let record; (record = await changes.exactly(RECORD_BYTES)).length > 0;) {
      const [start, length] = record.length === RECORD_BYTES ? [record.readUInt32BE(), record.readUInt32BE(4)] : [0, 0];
      // Whole blocks, so that the size of the archive bounds the number of records.
      if (length === 0 || length % BLOCK_BYTES > 0 || start < old.position)
        throw new DeltaError('the changes hold a faulty record');
      if (start === NEW) {
        yield* changes.upTo(changes.position + length);
        continue;
      }
      for await (const passed of old.upTo(start)) void passed;
      yield* old.upTo(start + length);
    }
  } catch (error) {
    throw codeOf(error)?.startsWith('Z_') ? new DeltaError(`the changes are not gzip: ${causeOf(error)}`) : error;
  } finally {
    unwatch();
    plain.destroy();
  }
}
