import { closeSync, openSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../../platform/errors.js';
import type { OutputSink, OutputStream } from '../runtime.js';
import { AFTER_LOSS, FIRST_PIECE } from './relay.js';

const READ_BYTES = 64 * 1024;
const READS_PER_PUMP = 4;
/** The first release's relay, `split`, has no limit of its own. Its pieces are of a MiB, and their names end in letters. */
const MAX_UNREAD_SPLIT_PIECES = 256;

const buffer = Buffer.allocUnsafe(READ_BYTES);

/** A promise says that the sink takes nothing for now, and resolves when it may again. */
export type Pumped = 'all' | 'some' | Promise<void>;

const isOfSplit = (piece: string): boolean => /\d[a-z]{8}$/.test(piece);

/** `split` was started again, with the next number, each time that it failed. */
function followsFailedWrite(before: string, piece: string): boolean {
  return isOfSplit(piece) ? parseInt(piece) !== parseInt(before || FIRST_PIECE) : piece.endsWith(AFTER_LOSS);
}

/**
 * Reads the pieces in which a relay writes one stream. It deletes a piece only once the sink has taken part of a later
 * one, so if the piece at the cursor is missing, output was dropped.
 */
export class Spool {
  readonly #prefix: string;
  #piece = '';
  #offset = 0;

  constructor(
    private readonly folder: string,
    name: string,
    private readonly stream: OutputStream,
    private readonly sink: OutputSink,
  ) {
    this.#prefix = `${name}~${stream}~`;
    const [piece = '', offset = 0] = sink.resumeAfter[stream]?.split('+') ?? [];
    [this.#piece, this.#offset] = [piece, Number(offset)];
  }

  /** Delivers a bounded amount. `files` lists the folder, from before this call. */
  pump(files: readonly string[]): Pumped {
    const pieces = files
      .filter((file) => file.startsWith(this.#prefix))
      .map((file) => file.slice(this.#prefix.length))
      .sort();
    if (pieces.length > MAX_UNREAD_SPLIT_PIECES && isOfSplit(pieces[0]!)) {
      for (const piece of pieces.splice(0, pieces.length - MAX_UNREAD_SPLIT_PIECES / 2)) this.#delete(piece);
    }
    const finished: string[] = [];
    for (const piece of pieces) {
      if (piece > this.#piece) this.#moveTo(piece, pieces);
      const pumped = piece === this.#piece ? this.#readToEnd() : 'all';
      if (piece === this.#piece && this.#offset > 0) for (const earlier of finished.splice(0)) this.#delete(earlier);
      if (pumped !== 'all') return pumped;
      finished.push(piece);
    }
    return 'all';
  }

  #moveTo(piece: string, pieces: readonly string[]): void {
    const before = this.#piece;
    [this.#piece, this.#offset] = [piece, 0];
    if (followsFailedWrite(before, piece)) this.sink.lost('unwritten');
    else if (before === '' ? !piece.startsWith(FIRST_PIECE) : !pieces.includes(before)) this.sink.lost('overflow');
  }

  #readToEnd(): Pumped {
    let file: number;
    try {
      file = openSync(join(this.folder, this.#prefix + this.#piece), 'r');
    } catch (error) {
      // The relay has just dropped it, as the next listing will show.
      if (codeOf(error) === 'ENOENT') return 'some';
      throw error;
    }
    try {
      for (let reads = 0; reads < READS_PER_PUMP; reads++) {
        const size = readSync(file, buffer, 0, READ_BYTES, this.#offset);
        const cursor = `${this.#piece}+${this.#offset + size}`;
        const later = size > 0 && this.sink.write(this.stream, Buffer.from(buffer.subarray(0, size)), cursor);
        if (later instanceof Promise) return later;
        this.#offset += size;
        if (size < READ_BYTES) return 'all';
      }
      return 'some';
    } finally {
      closeSync(file);
    }
  }

  #delete(piece: string): void {
    rmSync(join(this.folder, this.#prefix + piece), { force: true });
  }
}
