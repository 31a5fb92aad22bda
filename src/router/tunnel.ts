import type { Socket } from 'node:net';
import { Attempts, dial, TCP_KEEP_ALIVE_MS } from './attempts.js';
import type { OpenConnection } from './connection-limit.js';
import type { ProxyParts } from './proxy-parts.js';
import type { Pool } from './table/pool.js';
import type { Port } from './table/table.js';

const ACTIVE_MS = 200;

/** Bytes both ways between a client and an instance: a TCP route's connection, or a WebSocket. */
export class Tunnel implements OpenConnection {
  readonly awaitsClient = false;
  readonly isEndless = true;
  progressAtMs: number;
  pool: Pool | undefined;
  readonly #beganAtMs: number;
  #upstream: Socket | undefined;
  #connectByMs = Infinity;
  #clientSpokeLast = false;
  /** Once one side has finished sending: the bytes moved so far, and when that last grew. */
  #progress: { bytes: number; atMs: number } | undefined;

  constructor(
    private readonly client: Socket,
    private readonly attempts: Attempts,
    private readonly parts: ProxyParts,
  ) {
    this.progressAtMs = this.#beganAtMs = parts.clock.monotonicMs();
    parts.connections.add(this);
    client.on('close', () => this.#closed(client, this.#upstream));
  }

  /** The router cannot see requests in it. But one is likely under way if the client spoke last, or anyone just did. */
  get busySinceMs(): number | undefined {
    const isActive = this.#clientSpokeLast || this.parts.clock.monotonicMs() - this.progressAtMs < ACTIVE_MS;
    return isActive ? this.#beganAtMs : undefined;
  }

  get instanceId(): string | undefined {
    return this.attempts.current?.instance.endpoint.id;
  }

  static toPort(client: Socket, port: Port, parts: ProxyParts): void {
    parts.stats.tcpConnections++;
    new Tunnel(client, new Attempts(parts), parts).#connect(port);
  }

  join(upstream: Socket): void {
    const { client } = this;
    [this.#upstream, this.#connectByMs] = [upstream, Infinity];
    upstream.on('close', () => this.#closed(upstream, client));
    client.pipe(upstream).pipe(client);
    for (const socket of [client, upstream]) {
      socket.setKeepAlive(true, TCP_KEEP_ALIVE_MS).on('data', () => {
        this.progressAtMs = this.parts.clock.monotonicMs();
        this.#clientSpokeLast = socket === client;
      });
    }
  }

  tick(nowMs: number): void {
    const [client, upstream] = [this.client, this.#upstream];
    if (!upstream) return;
    if (nowMs > this.#connectByMs) return void upstream.destroy();
    if (!client.writableEnded && !upstream.writableEnded) return;
    const bytes = client.bytesRead + upstream.bytesRead - client.writableLength - upstream.writableLength;
    if (bytes !== this.#progress?.bytes) this.#progress = { bytes, atMs: nowMs };
    const { clientSilenceMs, backendSilenceMs } = this.parts.limits;
    if (nowMs - this.#progress.atMs > (client.writableEnded ? clientSilenceMs : backendSilenceMs)) this.destroy();
  }

  destroy(): void {
    this.client.destroy();
    this.#upstream?.destroy();
  }

  #connect(port: Port): void {
    const { table, clock, limits } = this.parts;
    const nowMs = clock.monotonicMs();
    this.pool = table()?.portPool(port);
    const backend = this.attempts.next(this.pool, nowMs);
    if (!backend) return void this.client.destroy();
    const upstream = dial(backend).on('error', () => {});
    [this.#upstream, this.#connectByMs] = [upstream, nowMs + limits.connectMs];
    const failed = (): void => {
      if (this.client.destroyed) return;
      this.attempts.couldNotConnect();
      this.#connect(port);
    };
    upstream.once('close', failed).once('connect', () => this.join(upstream.off('close', failed)));
  }

  /** After an orderly close, the other side may still have bytes to deliver. */
  #closed(socket: Socket, other: Socket | undefined): void {
    if (!socket.readableEnded || !socket.writableFinished || other?.connecting) other?.destroy();
    if (other && !other.destroyed) return;
    this.attempts.end();
    this.parts.connections.remove(this);
  }
}
