import {
  constants,
  createServer,
  type Http2Server,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import type { Socket } from 'node:net';
import { TCP_KEEP_ALIVE_MS } from '../attempts.js';
import type { OpenConnection } from '../connection-limit.js';
import type { Origin } from '../http/forwarding.js';
import type { HttpParts } from '../http/parts.js';
import { ClientStream } from './client-stream.js';
import { CONNECTION_WINDOW_BYTES, SESSION_LIMITS, SETTINGS } from './fields.js';

export const HTTP2_PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';

const MAX_STREAMS = 128;
/** A reset frees a stream's place at once, though an instance may go on working. So a client gets only so many. */
const RESETS = { atOnce: 2 * MAX_STREAMS, perSecond: 20 };

let server: Http2Server | undefined;

/** Node 20 starts a server's session only by way of a server. This one never listens. */
function sessionOver(socket: Socket): ServerHttp2Session {
  server ??= createServer({ ...SESSION_LIMITS, settings: { ...SETTINGS, maxConcurrentStreams: MAX_STREAMS } });
  let session!: ServerHttp2Session;
  // Only a tls.Server clears this after the handshake, and the session would wait for that.
  Object.assign(socket, { secureConnecting: false, alpnProtocol: 'h2' });
  server.once('session', (made) => (session = made)).emit('connection', socket);
  return session;
}

/** An HTTP/2 client's connection. Each of its streams counts as a connection too, since each takes one to an instance. */
export class Http2Connection implements OpenConnection {
  readonly pool = undefined;
  readonly busySinceMs = undefined;
  readonly #session: ServerHttp2Session;
  #streams = 0;
  #hasBeenUsed = false;
  #lastUsedAtMs: number;
  #resetsLeft = RESETS.atOnce;
  #resetAtMs = 0;

  constructor(
    private readonly socket: Socket,
    private readonly origin: Origin,
    private readonly parts: HttpParts,
  ) {
    this.#lastUsedAtMs = parts.clock.monotonicMs();
    socket.setKeepAlive(true, TCP_KEEP_ALIVE_MS).on('close', () => parts.connections.remove(this));
    // The socket is half open, and would outlast a client that has left.
    socket.on('end', () => this.destroy());
    this.#session = sessionOver(socket);
    this.#session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    this.#session.on('stream', (stream, headers) => this.#serve(stream, headers));
    parts.connections.add(this);
  }

  get progressAtMs(): number {
    return this.#streams > 0 ? Infinity : this.#lastUsedAtMs;
  }

  get awaitsClient(): boolean {
    return this.#streams === 0;
  }

  get expectsRequest(): boolean {
    return !this.#hasBeenUsed;
  }

  tick(nowMs: number): void {
    if (this.#streams > 0) return;
    const { keepAliveMs, headMs } = this.parts.limits;
    const idleMs = nowMs - this.#lastUsedAtMs;
    if (this.#session.closed || this.#session.destroyed) {
      if (idleMs > headMs) this.destroy();
    } else if (idleMs > keepAliveMs) {
      this.#lastUsedAtMs = nowMs;
      this.#session.close();
    }
  }

  takeNoMore(): void {
    if (this.#hasBeenUsed) this.#session.close();
  }

  destroy(): void {
    // Node can abort if a session is destroyed from one of its own events.
    setImmediate(() => {
      this.#session.destroy();
      this.socket.destroy();
    });
    this.parts.connections.remove(this);
  }

  #serve(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void {
    this.#streams++;
    this.#hasBeenUsed = true;
    new ClientStream(stream, this.origin, this.parts, this.#streamClosed).start(headers);
  }

  readonly #streamClosed = (wasReset: boolean): void => {
    const nowMs = this.parts.clock.monotonicMs();
    if (--this.#streams === 0) this.#lastUsedAtMs = nowMs;
    if (!wasReset || this.#session.closed || this.#session.destroyed) return;
    const earned = ((nowMs - this.#resetAtMs) / 1000) * RESETS.perSecond;
    [this.#resetsLeft, this.#resetAtMs] = [Math.min(RESETS.atOnce, this.#resetsLeft + earned) - 1, nowMs];
    if (this.#resetsLeft >= 0) return;
    // Its other streams finish, and an honest client opens another connection.
    this.#session.goaway(constants.NGHTTP2_ENHANCE_YOUR_CALM);
    this.#session.close();
  };
}
