// A byte stream over a WebSocket, which by itself cannot be closed in one direction. Binary messages are the bytes, and
// text messages say `end`, `done` or `error MESSAGE`.
import { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';

export const MAX_TUNNEL_MESSAGE_BYTES = 2 ** 20;
const ERROR = 'error ';

export class Tunnel extends Duplex {
  #hasPeerEnded = false;
  /** The peer has read all that was sent. A socket that is closed sooner may lose the last of it. */
  #isPeerDone = false;

  /** `lost` is the message of the error for a socket that breaks. */
  constructor(
    private readonly socket: WebSocket,
    lost: string,
  ) {
    super();
    // An error may come before anyone listens. Those who do listen still get it.
    this.on('error', () => {});
    socket.on('error', () => {});
    socket.on('message', (data: Buffer, isBinary) => (isBinary ? this.#receive(data) : this.#obey(data.toString())));
    socket.on('close', () => this.#isPeerDone || this.destroy(new Error(lost)));
  }

  override _read(): void {
    this.socket.resume();
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: (error?: Error) => void): void {
    const rest = chunk.subarray(MAX_TUNNEL_MESSAGE_BYTES);
    // A failure shows as the socket's close, after any message that says why.
    this.socket.send(chunk.subarray(0, MAX_TUNNEL_MESSAGE_BYTES), () =>
      rest.length > 0 ? this._write(rest, encoding, done) : done(),
    );
  }

  override _final(done: () => void): void {
    this.socket.send('end', () => done());
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const isComplete = this.readableEnded && this.writableFinished;
    this.socket.resume();
    this.socket.send(isComplete ? 'done' : ERROR + (error?.message ?? 'the other end closed the connection'), () => {});
    if (!isComplete || this.#isPeerDone) this.socket.close();
    done(error);
  }

  #receive(data: Buffer): void {
    if (!this.destroyed && !this.#hasPeerEnded && !this.push(data)) this.socket.pause();
  }

  #obey(word: string): void {
    if (word === 'end') {
      this.#hasPeerEnded = true;
      this.push(null);
      // After the end `_read` is not called again, but a `done` or an error may still arrive.
      this.socket.resume();
    } else if (word === 'done' && this.#hasPeerEnded) {
      this.#isPeerDone = true;
      if (this.destroyed) this.socket.close();
    } else {
      this.destroy(new Error(word.slice(ERROR.length)));
    }
  }
}

/** Pipes each into the other, an end too. If one breaks, the other is destroyed with its error. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    const closed = (): void => {
      if (!from.readableEnded || !from.writableFinished) to.destroy(from.errored ?? undefined);
    };
    if (from.destroyed) closed();
    from
      .on('error', () => {})
      .once('close', closed)
      .pipe(to);
  }
}
