// Reading into one buffer for all connections is cheaper than a stream, which makes a new one for each read.
import { type OnReadOpts, Socket, type SocketConstructorOpts } from 'node:net';

const BUFFER = Buffer.allocUnsafe(64 * 1024);

export function readingText(receive: (text: string) => void): OnReadOpts {
  return { buffer: BUFFER, callback: (length) => (receive(BUFFER.toString('latin1', 0, length)), true) };
}

/** An accepted connection that hands what it reads to `receiver`. Without one it is a stream like any other. */
export class SharedBufferSocket extends Socket {
  receiver: ((text: string) => void) | undefined;

  /** A server cannot be asked for `onread`, so this takes over the handle of a socket that it made, which must be paused. */
  constructor(accepted: Socket) {
    const owner = accepted as Socket & { _handle: unknown };
    const callback = (length: number): boolean => {
      if (!this.receiver) return this.push(Buffer.from(BUFFER.subarray(0, length)));
      this.receiver(BUFFER.toString('latin1', 0, length));
      return true;
    };
    const onread = { buffer: BUFFER, callback };
    super({ handle: owner._handle, onread, allowHalfOpen: true, pauseOnCreate: true } as SocketConstructorOpts);
    owner._handle = null;
    accepted.destroy();
  }
}
