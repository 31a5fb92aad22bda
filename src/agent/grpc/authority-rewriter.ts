// Go's gRPC clients send a unix socket's path as `:authority`, and Node's HTTP/2 resets a stream whose authority has a
// slash. So what a client sends passes through here, and each header block goes on with the authority `localhost`.
import hpack from 'hpack.js';

const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
const FRAME_HEAD_BYTES = 9;
/** HTTP/2's defaults, which our server does not raise. */
const MAX_FRAME_BYTES = 16_384;
const HEADER_TABLE_BYTES = 4096;
const MAX_HEADER_BYTES = 64 * 1024;
/** What HTTP/2 adds to each field when it sizes a list of headers. */
const FIELD_OVERHEAD_BYTES = 32;
const PRIORITY_BYTES = 5;

const TYPE = { headers: 0x1, continuation: 0x9 };
const FLAG = { endStream: 0x1, endHeaders: 0x4, padded: 0x8, priority: 0x20 };

/** A header block whose last frame is still to come. */
interface Block {
  readonly streamId: number;
  readonly endsStream: boolean;
  readonly fragments: Buffer[];
  bytes: number;
}

function frameOf(type: number, flags: number, streamId: number, payload: Buffer): Buffer {
  const head = Buffer.alloc(FRAME_HEAD_BYTES);
  head.writeUIntBE(payload.length, 0, 3);
  head.set([type, flags], 3);
  head.writeUInt32BE(streamId, 5);
  return Buffer.concat([head, payload]);
}

/** RFC 7541, 5.2, without Huffman coding. */
function literal(text: string): Buffer {
  const length = [Math.min(text.length, 127)];
  for (let rest = text.length - 127; rest >= 0; rest = rest < 128 ? -1 : rest >> 7) {
    length.push(rest < 128 ? rest : (rest & 127) | 128);
  }
  return Buffer.concat([Buffer.from(length), Buffer.from(text, 'latin1')]);
}

/** Priority is only advice, so it is dropped along with the padding. */
function fragmentOf(payload: Buffer, flags: number): Buffer {
  const isPadded = (flags & FLAG.padded) !== 0;
  const start = (isPadded ? 1 : 0) + (flags & FLAG.priority ? PRIORITY_BYTES : 0);
  const end = payload.length - (isPadded ? (payload[0] ?? 0) : 0);
  if (end < start) throw new Error('a HEADERS frame is shorter than its padding');
  return payload.subarray(start, end);
}

/** Rewrites the client's side of one connection. */
export class AuthorityRewriter {
  readonly #decoder = hpack.decompressor.create({ table: { maxSize: HEADER_TABLE_BYTES } });
  #unread: Buffer = Buffer.alloc(0);
  #hasPreface = false;
  #block: Block | undefined;

  /** What to pass on for these bytes. A throw means that the client broke the protocol. */
  *rewrite(chunk: Buffer): Generator<Buffer> {
    this.#unread = Buffer.concat([this.#unread, chunk]);
    if (!this.#hasPreface) {
      const start = this.#unread.subarray(0, PREFACE.length);
      if (!start.equals(PREFACE.subarray(0, start.length))) throw new Error('the client does not speak HTTP/2');
      if (start.length < PREFACE.length) return;
      this.#hasPreface = true;
      yield this.#take(PREFACE.length);
    }
    while (this.#unread.length >= FRAME_HEAD_BYTES) {
      const length = this.#unread.readUIntBE(0, 3);
      if (length > MAX_FRAME_BYTES) throw new Error('a frame is too large');
      if (this.#unread.length < FRAME_HEAD_BYTES + length) return;
      yield* this.#pass(this.#take(FRAME_HEAD_BYTES + length));
    }
  }

  #take(count: number): Buffer {
    const taken = this.#unread.subarray(0, count);
    this.#unread = this.#unread.subarray(count);
    return taken;
  }

  #pass(frame: Buffer): Buffer[] {
    const [type, flags, streamId] = [frame[3]!, frame[4]!, frame.readUInt32BE(5) & 0x7fff_ffff];
    let fragment = frame.subarray(FRAME_HEAD_BYTES);
    if (this.#block) {
      if (type !== TYPE.continuation || streamId !== this.#block.streamId) throw new Error('a header block is cut');
    } else {
      if (type !== TYPE.headers) return [frame];
      fragment = fragmentOf(fragment, flags);
      this.#block = { streamId, endsStream: (flags & FLAG.endStream) !== 0, fragments: [], bytes: 0 };
    }
    const block = this.#block;
    // Whole frames are counted, so that there is an end to empty ones too.
    if ((block.bytes += frame.length) > MAX_HEADER_BYTES) throw new Error('the headers are too large');
    block.fragments.push(Buffer.from(fragment));
    if (!(flags & FLAG.endHeaders)) return [];
    this.#block = undefined;
    return this.#framesOf(block);
  }

  /** The fields as literals that are not indexed, which leaves the server's own table empty. */
  #recode(encoded: Buffer): Buffer {
    try {
      if (encoded.length > 0) this.#decoder.write(encoded);
      this.#decoder.execute();
    } catch {
      // The library's own errors include TypeErrors, as for an index beyond the table.
      throw new Error('a header block cannot be decoded');
    }
    const parts: Buffer[] = [];
    let bytes = 0;
    for (let field; (field = this.#decoder.read());) {
      const { name, value } = field;
      bytes += name.length + value.length + FIELD_OVERHEAD_BYTES;
      if (bytes > MAX_HEADER_BYTES) throw new Error('the headers are too large');
      parts.push(Buffer.of(0), literal(name), literal(name === ':authority' ? 'localhost' : value));
    }
    return Buffer.concat(parts);
  }

  #framesOf({ streamId, endsStream, fragments }: Block): Buffer[] {
    const encoded = this.#recode(Buffer.concat(fragments));
    const frames: Buffer[] = [];
    for (let at = 0; at === 0 || at < encoded.length; at += MAX_FRAME_BYTES) {
      const end = at + MAX_FRAME_BYTES;
      const flags = (at === 0 && endsStream ? FLAG.endStream : 0) | (end >= encoded.length ? FLAG.endHeaders : 0);
      frames.push(frameOf(at === 0 ? TYPE.headers : TYPE.continuation, flags, streamId, encoded.subarray(at, end)));
    }
    return frames;
  }
}
