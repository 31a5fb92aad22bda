import type { Socket } from 'node:net';
import { plainAddress } from '../../platform/addresses.js';
import type { Attempts } from '../attempts.js';
import type { OpenConnection } from '../connection-limit.js';
import type { Pool } from '../table/pool.js';
import { Tunnel } from '../tunnel.js';
import { type Client, Exchange } from './exchange.js';
import { headLength, HttpFault, readRequestHead } from './head.js';
import type { HttpParts } from './parts.js';
import { type Origin, refusal } from './write.js';

/** Closing on unread input resets the connection, which can cost the client the response. So input is read this long. */
const LINGER_MS = 5000;

/** An HTTP client's connection. Its requests are served one after another. */
export class ClientConnection implements OpenConnection, Client {
  readonly address: string;
  /** Read from the socket and not yet dealt with. Reading pauses while it cannot be. */
  unread = '';

  #exchange: Exchange | undefined;
  #awaiting: 'head' | 'next-request' | 'close' = 'head';
  #sinceMs: number;
  #seen = 0;
  #advancing = false;

  constructor(
    readonly socket: Socket,
    readonly scheme: Origin['scheme'],
    private readonly parts: HttpParts,
  ) {
    this.address = plainAddress(socket.remoteAddress ?? 'unknown');
    this.#sinceMs = parts.clock.monotonicMs();
    parts.connections.add(this);
    socket.on('data', this.#received).on('drain', this.#drained).on('end', this.#ended).on('close', this.#closed);
    socket.on('error', () => socket.destroy()).resume();
  }

  get pool(): Pool | undefined {
    return this.#exchange?.pool;
  }

  get awaitingClientSinceMs(): number | undefined {
    if (!this.#exchange) return this.#sinceMs;
    return this.#exchange.awaitsClient ? this.#exchange.beganAtMs : undefined;
  }

  get hasRequest(): boolean {
    return this.#exchange !== undefined || this.unread !== '' || this.socket.writableLength > 0;
  }

  tick(nowMs: number): void {
    if (this.#exchange) return this.#exchange.tick(nowMs);
    const { headMs, keepAliveMs, clientSilenceMs } = this.parts.limits;
    const waitedMs = nowMs - this.#sinceMs;
    if (this.socket.writableLength > 0) {
      if (waitedMs > clientSilenceMs) this.destroy();
    } else if (this.#awaiting !== 'head') {
      if (waitedMs > (this.#awaiting === 'close' ? LINGER_MS : keepAliveMs)) this.destroy();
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

  exchangeEnded(keepAlive: boolean, nowMs: number): void {
    this.#exchange = undefined;
    this.#sinceMs = nowMs;
    this.#awaiting = keepAlive ? 'next-request' : 'close';
    if (!keepAlive) this.socket.end();
    if (this.unread !== '') this.advance();
  }

  becomeTunnel(upstream: Socket, attempts: Attempts): void {
    const { socket, parts } = this;
    socket.off('data', this.#received).off('drain', this.#drained).off('end', this.#ended).off('close', this.#closed);
    parts.connections.remove(this);
    upstream.write(this.unread, 'latin1');
    const tunnel = new Tunnel(socket, attempts, parts);
    tunnel.pool = this.pool;
    tunnel.join(upstream);
  }

  /** Whether it got anywhere. */
  #step(): boolean {
    if (this.#awaiting === 'close') {
      this.unread = '';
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
    const request = readRequestHead(this.unread.slice(0, length));
    this.unread = this.unread.slice(length);
    this.#exchange = new Exchange(request, this, this.parts, nowMs);
    this.#exchange.start();
    return true;
  }

  #refuse({ status, message }: HttpFault): void {
    this.parts.stats.countRequest(status, 0);
    this.socket.write(refusal(undefined, status, message, false), 'latin1');
    this.unread = '';
    this.exchangeEnded(false, this.parts.clock.monotonicMs());
  }

  readonly #received = (data: Buffer): void => {
    this.unread += data.toString('latin1');
    this.advance();
  };

  readonly #drained = (): void => {
    this.#exchange?.clientDrained();
    this.advance();
  };

  // A client that only stopped sending cannot be told from one that left, whose request must not hold an instance.
  readonly #ended = (): void => {
    if (this.#exchange) this.destroy();
    else this.exchangeEnded(false, this.parts.clock.monotonicMs());
  };

  readonly #closed = (): void => {
    this.#exchange?.clientLeft();
    [this.#exchange, this.#awaiting] = [undefined, 'close'];
    this.parts.connections.remove(this);
  };
}
