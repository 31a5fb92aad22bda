// Finds the parts of a file that differ from its copy, without reading the copy.
import { createCipheriv, createSecretKey, randomBytes } from 'node:crypto';
import { read } from 'node:fs';
import { promisify } from 'node:util';
import type { TreeChange } from './changes.js';

const BLOCK_BYTES = 64 * 1024;
export const READ_BYTES = 16 * BLOCK_BYTES;
const DIGEST_BYTES = 16;
const ZEROS = Buffer.alloc(BLOCK_BYTES);
/** In place of a digest: nothing was ever written to that block of the copy. */
const HOLE = Buffer.alloc(DIGEST_BYTES);
const UNKNOWN = 0xff;

const readAt = promisify(read);
const [key, nonce] = [createSecretKey(randomBytes(16)), randomBytes(12)];

/** GMAC is several times faster than SHA. Nobody can aim at a collision, as neither key nor digest leaves this process. */
function digestOf(block: Buffer): Buffer {
  const cipher = createCipheriv('aes-128-gcm', key, nonce).setAAD(block);
  cipher.final();
  return cipher.getAuthTag();
}

/** A digest of each block that the copy of one file holds. */
export class Blocks {
  #digests = Buffer.alloc(0);
  #size = 0;

  /** `buffers` are two of `READ_BYTES`: one is compared while the other is filled. */
  async *changes(
    file: number,
    { size, isSparse }: { size: number; isSparse: boolean },
    buffers: readonly [Buffer, Buffer],
    signal: AbortSignal,
  ): AsyncGenerator<TreeChange> {
    this.#resize(size);
    const readFrom = async (offset: number): Promise<Buffer> => {
      const buffer = buffers[(offset / READ_BYTES) % 2]!;
      const length = Math.min(READ_BYTES, size - offset);
      return buffer.subarray(0, length > 0 ? (await readAt(file, buffer, 0, length, offset)).bytesRead : 0);
    };
    let next = readFrom(0);
    try {
      for (let offset = 0; offset < size; offset += READ_BYTES) {
        const piece = await next;
        signal.throwIfAborted();
        if (piece.length < Math.min(READ_BYTES, size - offset)) throw new Shrunk();
        next = readFrom(offset + READ_BYTES);
        next.catch(() => {});
        yield* this.#differences(piece, offset, isSparse);
      }
    } finally {
      // The file is about to be closed.
      await next.catch(() => {});
    }
  }

  *#differences(piece: Buffer, offset: number, isSparse: boolean): Generator<TreeChange> {
    let from: number | undefined;
    for (let at = 0; at < piece.length + BLOCK_BYTES; at += BLOCK_BYTES) {
      const block = piece.subarray(at, at + BLOCK_BYTES);
      if (block.length > 0 && this.#takes(block, (offset + at) / BLOCK_BYTES, isSparse)) {
        from ??= at;
      } else if (from !== undefined) {
        yield { kind: 'data', offset: offset + from, data: piece.subarray(from, at) };
        from = undefined;
      }
    }
  }

  /** Whether the copy needs the block. A file that was filled with zeros to reserve room keeps that room. */
  #takes(block: Buffer, index: number, isSparse: boolean): boolean {
    const kept = this.#digests.subarray(index * DIGEST_BYTES, (index + 1) * DIGEST_BYTES);
    if (isSparse && kept.equals(HOLE) && block.equals(ZEROS.subarray(0, block.length))) return false;
    const digest = digestOf(block);
    if (digest.equals(kept)) return false;
    digest.copy(kept);
    return true;
  }

  #resize(size: number): void {
    if (size === this.#size) return;
    const digests = Buffer.alloc(Math.ceil(size / BLOCK_BYTES) * DIGEST_BYTES);
    this.#digests.copy(digests);
    const edge = Math.min(size, this.#size);
    // The block at the old or the new end is now another length.
    const cut = digests.subarray(Math.floor(edge / BLOCK_BYTES) * DIGEST_BYTES).subarray(0, DIGEST_BYTES);
    if (edge % BLOCK_BYTES !== 0 && !cut.equals(HOLE)) cut.fill(UNKNOWN);
    [this.#digests, this.#size] = [digests, size];
  }
}

/** The file got shorter while it was read. */
export class Shrunk extends Error {
  constructor() {
    super('it changed while it was read');
  }
}
