import type { Socket } from 'node:net';
import { type CancelTimer, every, sleep } from '../platform/clock.js';
import { ClientConnection } from './http/client-connection.js';
import type { HttpParts } from './http/parts.js';
import { Upstreams } from './http/upstreams.js';
import { ConnectionLimit } from './connection-limit.js';
import type { ProxyOptions } from './proxy-parts.js';
import type { Port } from './table/table.js';
import { tlsTerminator } from './tls.js';
import { Tunnel } from './tunnel.js';

/** Deadlines are checked this often, which spares each request its own timers. */
const TICK_MS = 250;
const SHUTDOWN_POLL_MS = 20;

/** Where a connection came in. */
export type Entrance = 'http' | 'tls' | Port;

/** Carries the traffic. */
export class Proxy {
  readonly #parts: HttpParts;
  readonly #stopping = new AbortController();
  readonly #stopTicking: CancelTimer;
  #terminateTls: ((socket: Socket) => Socket) | undefined;

  constructor(options: ProxyOptions) {
    const { limits, stats, clock } = options;
    const connections = new ConnectionLimit(limits.connections, stats);
    const upstreams = new Upstreams(limits.connections / 4);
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
    if (entrance === 'http') new ClientConnection(socket, 'http', parts);
    else if (entrance === 'tls')
      new ClientConnection((this.#terminateTls ??= tlsTerminator(parts))(socket), 'https', parts);
    else Tunnel.toPort(socket, entrance, parts);
  }

  /** Lets requests finish, within a bound. Tunnels stay until then, since a request may be using one. */
  async stop(): Promise<void> {
    const { connections, upstreams, clock, limits } = this.#parts;
    this.#stopping.abort();
    const deadlineMs = clock.monotonicMs() + limits.shutdownMs;
    while (clock.monotonicMs() < deadlineMs && [...connections.all].some(({ hasRequest }) => hasRequest)) {
      await sleep(clock, SHUTDOWN_POLL_MS);
    }
    for (const connection of connections.all) connection.destroy();
    upstreams.closeStale(Infinity);
    this.#stopTicking();
  }
}
