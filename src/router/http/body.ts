import { areFieldLines, HttpFault, MAX_HEAD_BYTES } from './head.js';

const MAX_LINE_BYTES = 8 * 1024;
const CHUNK_SIZE = /^([\da-f]{1,12})[ \t]*(?:;[\t\x20-\x7e\x80-\xff]*)?\r\n$/i;

/** How a body's end is known: by a count of bytes, by its last chunk, or by the end of the connection. */
export type Framing = number | 'chunked' | 'close';

export const chunk = (payload: string): string => payload && `${payload.length.toString(16)}\r\n${payload}\r\n`;
export const lastChunk = (trailers: string): string => `0\r\n${trailers}\r\n`;

/** Finds the end of a body as it streams by, and frames it anew for the next hop. */
export class BodyRelay {
  /** What the last `take` left, which belongs to the next message. */
  rest = '';
  /** Field lines, whole once it is `done`. */
  trailers = '';
  /** Of the payload so far. */
  bytes = 0;
  #expecting: 'bytes' | 'size' | 'chunk-end' | 'trailer' | 'nothing';
  #bytesLeft: number;
  #line = '';

  constructor(
    readonly framing: Framing,
    readonly writesChunks: boolean,
  ) {
    this.#expecting = framing === 'chunked' ? 'size' : framing === 0 ? 'nothing' : 'bytes';
    this.#bytesLeft = typeof framing === 'number' ? framing : Infinity;
  }

  get done(): boolean {
    return this.#expecting === 'nothing';
  }

  /** Gives what to send on for this input. */
  take(input: string): string {
    if (this.done) return ((this.rest = input), '');
    let [payload, at] = ['', 0];
    while (at < input.length && !this.done) {
      if (this.#expecting === 'bytes') {
        const length = Math.min(this.#bytesLeft, input.length - at);
        payload += input.slice(at, (at += length));
        if ((this.#bytesLeft -= length) === 0) this.#expecting = this.framing === 'chunked' ? 'chunk-end' : 'nothing';
      } else {
        const end = input.indexOf('\n', at) + 1;
        this.#line += input.slice(at, (at = end || input.length));
        const room = this.#expecting === 'trailer' ? MAX_HEAD_BYTES - this.trailers.length : MAX_LINE_BYTES;
        if (this.#line.length > room) throw new HttpFault('a chunk line is too long');
        if (end > 0) this.#readLine();
      }
    }
    this.rest = input.slice(at);
    this.bytes += payload.length;
    if (!this.writesChunks) return payload;
    return chunk(payload) + (this.done ? lastChunk(this.trailers) : '');
  }

  /** The sender has closed in good order. Gives what to send on, or `undefined` if that cut the body short. */
  end(): string | undefined {
    if (this.framing !== 'close') return undefined;
    this.#expecting = 'nothing';
    return this.writesChunks ? lastChunk(this.trailers) : '';
  }

  #readLine(): void {
    const line = this.#line;
    this.#line = '';
    if (this.#expecting === 'size') {
      const size = CHUNK_SIZE.exec(line)?.[1];
      if (size === undefined) throw new HttpFault("a chunk's size is malformed");
      this.#bytesLeft = parseInt(size, 16);
      this.#expecting = this.#bytesLeft > 0 ? 'bytes' : 'trailer';
    } else if (line === '\r\n') {
      this.#expecting = this.#expecting === 'trailer' ? 'nothing' : 'size';
    } else if (this.#expecting === 'trailer' && areFieldLines(line)) {
      if (!/^(host|content-length|transfer-encoding|forwarded|x.forwarded.\w+|x.real.ip):/i.test(line))
        this.trailers += line;
    } else throw new HttpFault('a chunk does not end where it should');
  }
}
