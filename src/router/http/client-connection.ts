import type { Socket } from 'node:net';
import type { Attempts } from '../attempts.js';
import type { OpenConnection } from '../connection-limit.js';
import { HTTP2_PREFACE, Http2Connection } from '../http2/connection.js';
import type { Pool } from '../table/pool.js';
import { Tunnel } from '../tunnel.js';
import { refusal } from './answers.js';
import type { BodyRelay } from './body.js';
import { Exchange } from './exchange.js';
import type { Origin } from './forwarding.js';
import { headLength, HttpFault, readRequestHead, type RequestHead, type ResponseHead } from './head.js';
import type { HttpParts } from './parts.js';
import { SharedBufferSocket } from './shared-buffer.js';
import type { Client } from './sides.js';
import { forwardedResponse, interimResponse } from './write.js';

/** Closing on unread input resets the connection, which can cost the client the response. So it is read until it pauses. */
const LINGER = { pauseMs: 5000, longestMs: 30_000 };

/** An HTTP client's connection. Its requests are served one after another. */
export class ClientConnection implements OpenConnection, Client {
  readonly isHttp2 = false;
  unread = '';

  #exchange: Exchange | undefined;
  #awaiting: 'head' | 'next-request' | 'close' = 'head';
  #sinceMs: number;
  #seen = 0;
  #advancing = false;
  #keepAlive = false;
  #isNew = true;
  #discardedAtMs = 0;

  constructor(
    private readonly socket: Socket,
    readonly origin: Origin,
    private readonly parts: HttpParts,
  ) {
    this.#sinceMs = parts.clock.monotonicMs();
    parts.connections.add(this);
    socket.on('data', this.#received).on('drain', this.#drained).on('end', this.#ended).on('close', this.#closed);
    if (socket instanceof SharedBufferSocket) socket.receiver = this.#receivedText;
    socket.on('error', () => socket.destroy()).resume();
  }

  get pool(): Pool | undefined {
    return this.#exchange?.pool;
  }

  get progressAtMs(): number {
    return this.#exchange?.progressAtMs ?? this.#sinceMs;
  }

  get awaitsClient(): boolean {
    return this.#exchange?.awaitsClient ?? true;
  }

  get isEndless(): boolean {
    return this.#exchange?.isEndless === true;
  }

  get isBehind(): boolean {
    return this.socket.writableNeedDrain;
  }

  get busySinceMs(): number | undefined {
    if (this.#exchange) return this.#exchange.beganAtMs;
    return this.unread !== '' || this.socket.writableLength > 0 ? this.#sinceMs : undefined;
  }

  get expectsRequest(): boolean {
    return this.#awaiting !== 'close';
  }

  tick(nowMs: number): void {
    if (this.#exchange) return this.#exchange.tick(nowMs);
    const { headMs, keepAliveMs, clientSilenceMs } = this.parts.limits;
    const waitedMs = nowMs - this.#sinceMs;
    if (this.socket.writableLength > 0) {
      if (waitedMs > clientSilenceMs) this.destroy();
    } else if (this.#awaiting === 'close') {
      const pausedMs = Math.min(waitedMs, nowMs - this.#discardedAtMs);
      if (pausedMs > LINGER.pauseMs || waitedMs > LINGER.longestMs) this.destroy();
    } else if (this.#awaiting === 'next-request') {
      if (waitedMs > keepAliveMs) this.destroy();
    } else if (waitedMs > headMs) {
      if (this.unread === '') this.destroy();
      else this.#refuse(new HttpFault(`the headers did not arrive within ${headMs / 1000} s`, 408));
    }
  }

  destroy(): void {
    this.socket.destroy();
    this.#closed();
  }

  /** Deals with as much unread input as can be now. */
  advance(): void {
    if (this.#advancing) return;
    this.#advancing = true;
    try {
      while (this.unread !== '' && this.#step());
    } catch (error) {
      if (error instanceof HttpFault) this.#refuse(error);
      else {
        this.parts.logger.error({ cause: (error as Error).stack }, 'a request failed in the router');
        this.destroy();
      }
    }
    this.#advancing = false;
    const blocked = this.unread !== '' && (this.#exchange !== undefined || this.socket.writableNeedDrain);
    if (blocked) this.socket.pause();
    else if (this.socket.isPaused()) this.socket.resume();
  }

  inform(response: ResponseHead): void {
    this.send(interimResponse(response));
  }

  respond(request: RequestHead, response: ResponseHead, start: string, body: BodyRelay): void {
    const hasEnd = body.writesChunks || typeof body.framing === 'number';
    this.#keepAlive = request.keepAlive && hasEnd && this.#exchange!.hasWholeRequest && !this.parts.stopping.aborted;
    this.send(forwardedResponse(request, response, body.writesChunks, this.#keepAlive) + start);
  }

  send(output: string): void {
    this.socket.write(output, 'latin1');
  }

  exchangeEnded(nowMs: number, keepAlive = this.#keepAlive): void {
    this.#exchange = undefined;
    this.#sinceMs = nowMs;
    this.#awaiting = keepAlive ? 'next-request' : 'close';
    if (!keepAlive) this.socket.end();
    if (this.unread !== '') this.advance();
  }

  becomeTunnel(upstream: Socket, attempts: Attempts): void {
    upstream.write(this.unread, 'latin1');
    const tunnel = new Tunnel(this.#detach(), attempts, this.parts);
    tunnel.pool = this.pool;
    tunnel.join(upstream);
  }

  #detach(): Socket {
    const { socket, parts } = this;
    parts.connections.remove(this);
    if (socket instanceof SharedBufferSocket) socket.receiver = undefined;
    return socket
      .off('data', this.#received)
      .off('drain', this.#drained)
      .off('end', this.#ended)
      .off('close', this.#closed);
  }

  #becomeHttp2(): void {
    const socket = this.#detach().pause();
    socket.unshift(this.unread, 'latin1');
    this.unread = '';
    new Http2Connection(socket, this.origin, this.parts);
  }

  /** True if it consumed any input. */
  #step(): boolean {
    if (this.#awaiting === 'close') {
      [this.unread, this.#discardedAtMs] = ['', this.parts.clock.monotonicMs()];
      return false;
    }
    if (!this.#exchange) return !this.socket.writableNeedDrain && this.#readHead();
    if (!this.#exchange.takesBody) return false;
    this.unread = this.#exchange.takeBody(this.unread);
    return true;
  }

  #readHead(): boolean {
    const nowMs = this.parts.clock.monotonicMs();
    // Some clients follow a body with an empty line.
    while (this.unread.startsWith('\r\n')) [this.unread, this.#seen] = [this.unread.slice(2), 0];
    if (this.unread === '') return false;
    if (this.#awaiting === 'next-request') [this.#awaiting, this.#sinceMs] = ['head', nowMs];
    const length = headLength(this.unread, this.#seen);
    this.#seen = length > 0 ? 0 : this.unread.length;
    if (length === 0) return false;
    this.#isNew = false;
    const request = readRequestHead(this.unread.slice(0, length));
    this.unread = this.unread.slice(length);
    this.#exchange = new Exchange(request, this, this.parts, nowMs);
    this.#exchange.start();
    return true;
  }

  #refuse({ status, message }: HttpFault): void {
    this.parts.stats.countRequest(status, 0);
    this.parts.accessLog?.writeUnread(this.origin, status, message);
    const { response, text } = refusal(status, message);
    this.send(forwardedResponse(undefined, response, false, false) + text);
    this.unread = '';
    this.exchangeEnded(this.parts.clock.monotonicMs(), false);
  }

  readonly #received = (data: Buffer): void => this.#receivedText(data.toString('latin1'));

  readonly #receivedText = (text: string): void => {
    this.unread += text;
    // ALPN only lets a client choose. Its first bytes say what it chose, as they do without TLS.
    if (this.#isNew && this.unread.startsWith(HTTP2_PREFACE)) this.#becomeHttp2();
    else this.advance();
  };

  readonly #drained = (): void => {
    this.#exchange?.clientDrained();
    this.advance();
  };

  // A client that only stopped sending cannot be told from one that left, whose request must not hold an instance.
  readonly #ended = (): void => {
    if (this.#exchange) this.destroy();
    else this.exchangeEnded(this.parts.clock.monotonicMs(), false);
  };

  readonly #closed = (): void => {
    this.#exchange?.clientLeft();
    [this.#exchange, this.#awaiting] = [undefined, 'close'];
    this.parts.connections.remove(this);
  };
}
