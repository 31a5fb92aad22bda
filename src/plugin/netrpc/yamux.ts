import { Duplex } from 'node:stream';
import { ByteQueue } from '../byte-queue.js';

const [DATA, WINDOW_UPDATE, PING, GO_AWAY] = [0, 1, 2, 3];
const [SYN, ACK, FIN, RST] = [1, 2, 4, 8];
const HEADER_BYTES = 12;
const WINDOW_BYTES = 256 * 1024;
const MAX_FRAME_BYTES = 64 * 1024;
const MAX_STREAMS = 256;
/** Each stream has one frame of data on its way at most, so only a peer that asks and never reads gets here. */
const MAX_UNSENT_BYTES = 2 * MAX_STREAMS * MAX_FRAME_BYTES;

type SendFrame = (type: number, flags: number, length: number, payload?: Buffer, sent?: () => void) => void;

/** One stream of a session, with flow control in both directions. */
class YamuxStream extends Duplex {
  private sendCredit = WINDOW_BYTES;
  private owedCredit = 0;
  private peerEnded = false;
  private resumeWrite?: () => void;

  constructor(private readonly sendFrame: SendFrame) {
    super();
  }

  receive(flags: number, credit: number, payload: Buffer): void {
    if (this.owedCredit + payload.length > WINDOW_BYTES) throw new Error('yamux: the peer sent more than its window');
    if (payload.length > 0) {
      if (this.peerEnded) throw new Error('yamux: the peer sent data after closing its stream');
      this.owedCredit += payload.length;
      if (this.push(payload)) this._read();
    }
    this.sendCredit += credit;
    const resume = this.resumeWrite;
    this.resumeWrite = undefined;
    resume?.();
    if (flags & (FIN | RST)) this.peerEnded = true;
    if (flags & RST) this.destroy();
    else if (flags & FIN) this.push(null);
  }

  override _read(): void {
    if (this.owedCredit < WINDOW_BYTES / 4) return;
    const credit = this.owedCredit;
    this.owedCredit = 0;
    this.sendFrame(WINDOW_UPDATE, 0, credit);
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    if (chunk.length === 0 || this.destroyed) return done();
    const size = Math.min(chunk.length, this.sendCredit, MAX_FRAME_BYTES);
    const writeRest = (): void => this._write(chunk.subarray(size), encoding, done);
    this.sendCredit -= size;
    if (size === 0) this.resumeWrite = writeRest;
    else this.sendFrame(DATA, 0, size, chunk.subarray(0, size), writeRest);
  }

  override _final(done: () => void): void {
    this.sendFrame(WINDOW_UPDATE, FIN, 0);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.writableFinished) this.sendFrame(WINDOW_UPDATE, this.peerEnded ? FIN : RST, 0);
    done(error);
  }
}

/** Many streams over one connection. When the connection ends or misbehaves, every stream closes. */
export class YamuxSession {
  /** Resolves, with the reason, when the session is over. */
  readonly closed: Promise<Error>;
  private readonly input = new ByteQueue();
  private readonly streams = new Map<number, YamuxStream>();
  private readonly pings = new Map<number, () => void>();
  private nextStreamId: number;
  private nextPing = 0;
  private failure?: Error;

  constructor(
    private readonly socket: Duplex,
    private readonly role: 'client' | 'server',
    private readonly onStream: (stream: Duplex) => void,
  ) {
    this.nextStreamId = role === 'client' ? 1 : 2;
    socket.on('error', (error) => (this.failure ??= error));
    socket.on('end', () => socket.destroy());
    socket.on('data', (chunk: Buffer) => {
      try {
        this.input.push(chunk);
        while (!socket.destroyed && this.readFrame());
      } catch (error) {
        socket.destroy(error as Error);
      }
    });
    this.closed = new Promise((resolve) => {
      socket.on('close', () => {
        for (const stream of this.streams.values()) stream.destroy();
        resolve(this.failure ?? new Error('the connection closed'));
      });
    });
  }

  open(): Duplex {
    if (this.socket.destroyed) throw this.failure ?? new Error('the connection closed');
    const id = this.nextStreamId;
    this.nextStreamId += 2;
    return this.addStream(id, SYN);
  }

  /** Resolves when the peer answers, or the session is over. */
  async ping(): Promise<void> {
    const token = this.nextPing++ >>> 0;
    if (this.socket.destroyed) return;
    await new Promise<void>((resolve) => {
      const finish = (): void => {
        this.pings.delete(token);
        this.socket.off('close', finish);
        resolve();
      };
      this.pings.set(token, finish);
      this.socket.on('close', finish);
      this.send(0, PING, SYN, token);
    });
  }

  close(): void {
    this.socket.destroy();
  }

  private addStream(id: number, flags: number): YamuxStream {
    const stream = new YamuxStream((...frame) => this.send(id, ...frame));
    this.streams.set(id, stream);
    stream.on('close', () => this.streams.delete(id));
    this.send(id, WINDOW_UPDATE, flags, 0);
    return stream;
  }

  private send(id: number, type: number, flags: number, length: number, payload?: Buffer, sent?: () => void): void {
    if (!this.socket.writable) return;
    if (this.socket.writableLength > MAX_UNSENT_BYTES) {
      this.socket.destroy(new Error('yamux: the peer does not read'));
      return;
    }
    const frame = Buffer.allocUnsafe(HEADER_BYTES + (payload?.length ?? 0));
    frame.writeUInt8(0, 0);
    frame.writeUInt8(type, 1);
    frame.writeUInt16BE(flags, 2);
    frame.writeUInt32BE(id, 4);
    frame.writeUInt32BE(length, 8);
    payload?.copy(frame, HEADER_BYTES);
    this.socket.write(frame, sent);
  }

  private readFrame(): boolean {
    if (this.input.length < HEADER_BYTES) return false;
    const header = this.input.peek(HEADER_BYTES);
    const [version, type] = [header.readUInt8(0), header.readUInt8(1)];
    const [flags, id, length] = [header.readUInt16BE(2), header.readUInt32BE(4), header.readUInt32BE(8)];
    if (version !== 0 || type > GO_AWAY) throw new Error(`yamux: ${header.toString('hex')} is not a frame header`);
    const payloadBytes = type === DATA ? length : 0;
    if (payloadBytes > WINDOW_BYTES) throw new Error('yamux: the peer sent more than its window');
    if (this.input.length < HEADER_BYTES + payloadBytes) return false;
    const payload = this.input.take(HEADER_BYTES + payloadBytes).subarray(HEADER_BYTES);

    if (type === GO_AWAY) {
      // Code 0 only says that no new stream is wanted.
      if (length !== 0) throw new Error(`yamux: the peer gave up with code ${length}`);
    } else if (type === PING) {
      if (flags & SYN) this.send(0, PING, ACK, length);
      else this.pings.get(length)?.();
    } else {
      if (flags & SYN) this.accept(id);
      this.streams.get(id)?.receive(flags, type === WINDOW_UPDATE ? length : 0, payload);
    }
    return true;
  }

  private accept(id: number): void {
    const isPeers = id !== 0 && id % 2 === (this.role === 'client' ? 0 : 1);
    if (!isPeers || this.streams.has(id)) throw new Error(`yamux: the peer may not open stream ${id}`);
    if (this.streams.size >= MAX_STREAMS) this.send(id, WINDOW_UPDATE, RST, 0);
    else this.onStream(this.addStream(id, ACK));
  }
}
