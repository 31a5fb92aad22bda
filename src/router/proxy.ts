import type { Socket } from 'node:net';
import { plainAddress } from '../platform/addresses.js';
import { type CancelTimer, every, sleep } from '../platform/clock.js';
import { ClientConnection } from './http/client-connection.js';
import { isAmong } from './http/forwarding.js';
import type { HttpParts } from './http/parts.js';
import { SharedBufferSocket } from './http/shared-buffer.js';
import { Upstreams } from './http/upstreams.js';
import { ConnectionLimit, type OpenConnection } from './connection-limit.js';
import type { ProxyOptions } from './proxy-parts.js';
import { BalancerConnection } from './proxy-protocol.js';
import type { Port } from './table/table.js';
import { tlsTerminator } from './tls.js';
import { Tunnel } from './tunnel.js';

/** Deadlines are checked this often, which spares each request its own timers. */
const TICK_MS = 250;
const SHUTDOWN_POLL_MS = 20;
/** A request that is younger than this is likely to end at once, so new connections can wait for it. */
const BRIEF_MS = 100;
/** A client that has just connected, or been answered, may have a request on its way for this long. */
const REQUEST_GRACE_MS = 1000;

/** Where a connection came in. */
export type Entrance = 'http' | 'tls' | Port;

/** Carries the traffic. */
export class Proxy {
  readonly #parts: HttpParts;
  readonly #stopping = new AbortController();
  readonly #stopTicking: CancelTimer;
  #stoppingSinceMs: number | undefined;
  #terminateTls: ((socket: Socket) => Socket) | undefined;

  constructor(options: ProxyOptions) {
    const { limits, stats, clock } = options;
    const connections = new ConnectionLimit(limits.connections, stats);
    const upstreams = new Upstreams(limits.connections / 4, clock);
    this.#parts = { ...options, connections, upstreams, stopping: this.#stopping.signal };
    this.#stopTicking = every(clock, TICK_MS, () => {
      const nowMs = clock.monotonicMs();
      for (const connection of connections.all) connection.tick(nowMs);
      upstreams.closeStale(nowMs);
    });
  }

  accept(socket: Socket, entrance: Entrance): void {
    const parts = this.#parts;
    if (socket.destroyed) return;
    parts.connections.makeRoom(parts.clock.monotonicMs());
    if (typeof entrance === 'object') return Tunnel.toPort(socket, entrance, parts);
    const peer = plainAddress(socket.remoteAddress ?? 'unknown');
    const own = entrance === 'http' ? new SharedBufferSocket(socket).on('error', () => {}) : socket;
    if (!isAmong(peer, parts.trustedProxies)) return this.#serve(own, entrance, peer);
    new BalancerConnection(own, parts, (client) => this.#serve(own, entrance, client ?? peer));
  }

  closeTunnelsTo(instanceIds: readonly string[]): void {
    for (const connection of [...this.#parts.connections.all])
      if (connection instanceof Tunnel && instanceIds.includes(connection.instanceId ?? '')) connection.destroy();
  }

  /**
   * The first step of a stop, while the router still listens. It waits for the requests that are under way, and for up
   * to `shutdownMs` for a moment at which only brief ones are. Meanwhile each response tells its client to connect anew.
   */
  async windDown(): Promise<void> {
    const { clock, limits } = this.#parts;
    const beganMs = (this.#stoppingSinceMs = clock.monotonicMs());
    this.#stopping.abort();
    await this.#whileAny(beganMs + Math.max(limits.shutdownMs, limits.finishMs), (connection, nowMs) => {
      const { busySinceMs, progressAtMs, isEndless } = connection;
      if (busySinceMs !== undefined && busySinceMs <= beganMs && !isEndless) return true;
      if (nowMs > beganMs + limits.shutdownMs) return false;
      if (busySinceMs !== undefined) return nowMs - busySinceMs > BRIEF_MS;
      return progressAtMs < beganMs && mayBeAsking(connection, nowMs);
    });
  }

  /** For when no more connections are taken. Those that wait for the next router wait for this too, so it is brief. */
  async stop(): Promise<void> {
    const { connections, upstreams, clock, limits } = this.#parts;
    this.#stopping.abort();
    const closedMs = clock.monotonicMs();
    const beganMs = this.#stoppingSinceMs ?? closedMs;
    await this.#whileAny(closedMs + limits.shutdownMs, (connection, nowMs) => {
      connection.takeNoMore?.();
      const { busySinceMs, isEndless } = connection;
      if (busySinceMs === undefined) return mayBeAsking(connection, nowMs);
      // A tunnel may carry just one short request, which this is time enough for.
      if (isEndless) return connection instanceof Tunnel && nowMs < closedMs + REQUEST_GRACE_MS;
      return nowMs < Math.max(beganMs, busySinceMs) + limits.shutdownMs;
    });
    for (const connection of connections.all) connection.destroy();
    upstreams.closeStale(Infinity);
    this.#stopTicking();
  }

  async #whileAny(deadlineMs: number, holds: (connection: OpenConnection, nowMs: number) => boolean): Promise<void> {
    const { connections, clock } = this.#parts;
    for (let nowMs; (nowMs = clock.monotonicMs()) < deadlineMs; await sleep(clock, SHUTDOWN_POLL_MS)) {
      // Every one is asked, since asking may also tell it to stop.
      if ([...connections.all].filter((connection) => holds(connection, nowMs!)).length === 0) return;
    }
  }

  #serve(socket: Socket, entrance: 'http' | 'tls', address: string): void {
    const parts = this.#parts;
    const isTrusted = isAmong(address, parts.trustedProxies);
    if (entrance === 'http') return void new ClientConnection(socket, { address, scheme: 'http', isTrusted }, parts);
    this.#terminateTls ??= tlsTerminator(parts);
    new ClientConnection(this.#terminateTls(socket), { address, scheme: 'https', isTrusted }, parts);
  }
}

function mayBeAsking({ expectsRequest, progressAtMs }: OpenConnection, nowMs: number): boolean {
  return expectsRequest === true && nowMs - progressAtMs < REQUEST_GRACE_MS;
}
