import { closeSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { OutputSink, OutputStream } from '../runtime.js';

const READ_BYTES = 64 * 1024;
const READS_PER_PUMP = 4;
/** Of a MiB each. Past this the oldest unread pieces go, which bounds the disk that a flood of output takes. */
const MAX_UNREAD_PIECES = 256;

const buffer = Buffer.allocUnsafe(READ_BYTES);

/** Reads the pieces in which a shim writes one stream, and deletes each one that is finished with. */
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

  /** Delivers a bounded amount, and says whether that was all. `files` lists the folder, from before this call. */
  pump(files: readonly string[]): boolean {
    const pieces = files
      .filter((file) => file.startsWith(this.#prefix))
      .map((file) => file.slice(this.#prefix.length))
      .sort();
    if (pieces.length > MAX_UNREAD_PIECES) {
      for (const piece of pieces.splice(0, pieces.length - MAX_UNREAD_PIECES / 2)) this.#delete(piece);
      this.sink.skipped();
    }
    for (const piece of pieces) {
      if (piece > this.#piece) [this.#piece, this.#offset] = [piece, 0];
      if (piece === this.#piece && !this.#readToEnd()) return false;
      // A piece is complete once a later one exists.
      if (piece !== pieces.at(-1)) this.#delete(piece);
    }
    return true;
  }

  #readToEnd(): boolean {
    const file = openSync(join(this.folder, this.#prefix + this.#piece), 'r');
    try {
      for (let reads = 0; reads < READS_PER_PUMP; reads++) {
        const size = readSync(file, buffer, 0, READ_BYTES, this.#offset);
        this.#offset += size;
        if (size > 0) this.sink.write(this.stream, Buffer.from(buffer.subarray(0, size)), this.#cursor);
        if (size < READ_BYTES) return true;
      }
      return false;
    } finally {
      closeSync(file);
    }
  }

  get #cursor(): string {
    return `${this.#piece}+${this.#offset}`;
  }

  #delete(piece: string): void {
    rmSync(join(this.folder, this.#prefix + piece), { force: true });
  }
}

export function listFiles(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
