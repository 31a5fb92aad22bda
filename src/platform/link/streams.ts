import { Duplex } from 'node:stream';

/** A binary frame is one of these, the stream's number in four bytes, and a payload. */
const Frame = { open: 0, data: 1, end: 2, credit: 3, reset: 4 } as const;
const HEADER_BYTES = 5;
const MAX_PAYLOAD_BYTES = 32 * 1024;
/** What a sender may have under way before the reader takes it. */
const WINDOW_BYTES = 256 * 1024;
const MAX_STREAMS = 1024;

/** Sends a frame, and calls back once the operating system has it. */
type SendFrame = (frame: Buffer, sent: () => void) => void;
type Post = (type: number, payload?: Buffer) => void;

class LinkStream extends Duplex {
  #credit = WINDOW_BYTES;
  #unacknowledged = 0;
  #resume: (() => void) | undefined;
  resetByPeer = false;

  constructor(private readonly post: Post) {
    super();
    // A reset may come before anyone listens. Those who do listen still get the error.
    this.on('error', () => {});
  }

  receive(type: number, payload: Buffer): void {
    if (type === Frame.data) {
      this.#unacknowledged += payload.length;
      if (this.#unacknowledged > WINDOW_BYTES) this.destroy(new Error('the peer sent more than its window'));
      else if (this.push(payload)) this._read();
    } else if (type === Frame.end) {
      this.push(null);
    } else if (type === Frame.credit) {
      this.#credit += payload.readUInt32BE();
      const resume = this.#resume;
      this.#resume = undefined;
      resume?.();
    } else if (type === Frame.reset) {
      this.resetByPeer = true;
      this.destroy(new Error(payload.toString() || 'the peer closed the stream'));
    }
  }

  override _read(): void {
    if (this.#unacknowledged < WINDOW_BYTES / 4) return;
    const payload = Buffer.alloc(4);
    payload.writeUInt32BE(this.#unacknowledged);
    this.#unacknowledged = 0;
    this.post(Frame.credit, payload);
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    let rest = chunk;
    while (rest.length > 0 && this.#credit > 0) {
      const size = Math.min(rest.length, this.#credit, MAX_PAYLOAD_BYTES);
      this.#credit -= size;
      this.post(Frame.data, rest.subarray(0, size));
      rest = rest.subarray(size);
    }
    if (rest.length === 0) done();
    else this.#resume = () => this._write(rest, encoding, done);
  }

  override _final(done: () => void): void {
    this.post(Frame.end);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const finished = this.readableEnded && this.writableFinished;
    if (!finished && !this.resetByPeer) this.post(Frame.reset, Buffer.from(error?.message ?? ''));
    done(error);
  }
}

/** Flow-controlled byte streams that share a link. Only the server opens them. */
export class Streams {
  readonly #open = new Map<number, LinkStream>();
  readonly #waiting: Buffer[] = [];
  #sending = false;
  #lastNumber = 0;

  constructor(
    private readonly sendFrame: SendFrame,
    private readonly accept: (request: unknown, stream: Duplex) => void,
  ) {}

  open(request: unknown): Duplex {
    if (this.#open.size >= MAX_STREAMS) throw new Error(`a cell serves at most ${MAX_STREAMS} streams at once`);
    const number = ++this.#lastNumber;
    this.#post(number, Frame.open, Buffer.from(JSON.stringify(request)));
    return this.#add(number);
  }

  receive(frame: Buffer): void {
    const [type, number, payload] = [frame.readUInt8(), frame.readUInt32BE(1), frame.subarray(HEADER_BYTES)];
    if (type !== Frame.open) this.#open.get(number)?.receive(type, payload);
    else if (this.#open.size >= MAX_STREAMS || this.#open.has(number)) this.#post(number, Frame.reset);
    else this.accept(JSON.parse(payload.toString()), this.#add(number));
  }

  failAll(error: Error): void {
    for (const stream of this.#open.values()) {
      stream.resetByPeer = true;
      stream.destroy(error);
    }
    this.#waiting.length = 0;
  }

  #add(number: number): LinkStream {
    const stream = new LinkStream((type, payload) => this.#post(number, type, payload));
    this.#open.set(number, stream);
    return stream.once('close', () => this.#open.delete(number));
  }

  #post(number: number, type: number, payload: Buffer = Buffer.alloc(0)): void {
    const frame = Buffer.allocUnsafe(HEADER_BYTES + payload.length);
    frame.writeUInt8(type);
    frame.writeUInt32BE(number, 1);
    payload.copy(frame, HEADER_BYTES);
    this.#waiting.push(frame);
    this.#sendNext();
  }

  // One frame at a time, so that a heartbeat or an order never queues behind more than that.
  #sendNext(): void {
    const frame = this.#sending ? undefined : this.#waiting.shift();
    if (!frame) return;
    this.#sending = true;
    this.sendFrame(frame, () => {
      this.#sending = false;
      this.#sendNext();
    });
  }
}
