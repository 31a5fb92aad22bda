import { Duplex } from 'node:stream';
import type { Clock } from '../../platform/clock.js';

/** An HTTP/2 GOAWAY frame with no error, and 0 as the last stream that was begun. Node's `goaway()` cannot send that 0. */
const NOTHING_BEGUN = Buffer.from('000008' + '07' + '00' + '00000000' + '00000000' + '00000000', 'hex');
const CLOSE_WAIT_MS = 1000;

export interface Returnable {
  /** For the HTTP/2 server, in place of the connection. */
  readonly stream: Duplex;
  /**
   * Ends the connection, and tells the client that no unanswered call was begun. A gRPC client then sends those again,
   * to the next server that it finds. So every call must be one that may be repeated.
   */
  readonly handBack: () => void;
}

export function returnable(connection: Duplex, clock: Clock): Returnable {
  const stream = new Duplex({
    read: () => void connection.resume(),
    // All at once, so that what has been written always ends with a whole frame.
    writev(parts, done) {
      if (connection.writable) connection.write(Buffer.concat(parts.map(({ chunk }) => chunk as Buffer)), () => done());
      else done();
    },
    final(done) {
      connection.end();
      done();
    },
  });
  const close = (): void => void connection.destroy();
  const take = (chunk: Buffer): void => void (stream.push(chunk) || connection.pause());
  stream.on('error', close).once('close', close);
  connection.on('data', take).once('close', () => stream.destroy());
  return {
    stream,
    handBack() {
      if (!connection.writable) return close();
      // The client closes it. To do so first, with a call unread, would reset it.
      connection.off('data', take).resume().end(NOTHING_BEGUN);
      connection.once('close', clock.after(CLOSE_WAIT_MS, close));
    },
  };
}
