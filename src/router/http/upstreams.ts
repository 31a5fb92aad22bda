import type { Socket } from 'node:net';
import { dial } from '../attempts.js';
import type { Backend } from '../table/instances.js';

/** Shorter than common servers keep an idle connection. */
const IDLE_MS = 1500;
const READ_BUFFER = Buffer.allocUnsafe(64 * 1024);

export interface UpstreamUser {
  connected(): void;
  received(data: string): void;
  drained(): void;
  /** Without an error, the instance ended the connection in good order. */
  lost(error: Error | undefined): void;
}

/** An HTTP connection to an instance. */
export class Upstream {
  readonly socket: Socket;
  idleSinceMs = 0;

  constructor(
    readonly backend: Backend,
    public user: UpstreamUser | undefined,
    mayBecomeTunnel: boolean,
  ) {
    const callback = (length: number): boolean => (this.#receive(READ_BUFFER.toString('latin1', 0, length)), true);
    // Reading into one buffer is cheaper than a stream's events, but only a stream can be piped.
    const socket = (this.socket = dial(backend, mayBecomeTunnel ? undefined : { buffer: READ_BUFFER, callback }));
    if (mayBecomeTunnel) socket.on('data', (data: Buffer) => this.#receive(data.toString('latin1')));
    socket.on('connect', () => this.user?.connected());
    socket.on('drain', () => this.user?.drained());
    socket.on('end', () => this.#lose(undefined));
    socket.on('error', (error) => this.#lose(error));
  }

  close(): void {
    this.user = undefined;
    this.socket.destroy();
  }

  /** Gives the socket up, for a tunnel. */
  detach(): Socket {
    this.user = undefined;
    return this.socket.removeAllListeners('data').removeAllListeners('end');
  }

  #receive(data: string): void {
    if (this.user) this.user.received(data);
    else this.socket.destroy();
  }

  #lose(error: Error | undefined): void {
    const { user } = this;
    this.close();
    user?.lost(error);
  }
}

/** The connections to instances that carry no request just now. */
export class Upstreams {
  /** The most recently used last. */
  readonly #waiting = new Map<Backend, Upstream[]>();
  readonly #closing = new Set<Upstream>();
  #idle = 0;

  constructor(private readonly maxIdle: number) {}

  takeIdle(backend: Backend): Upstream | undefined {
    const idle = this.#waiting.get(backend);
    for (let upstream; (upstream = idle?.pop());) {
      this.#idle--;
      if (!upstream.socket.destroyed) return upstream;
    }
    return undefined;
  }

  /** Takes a connection whose exchange is complete. */
  retire(upstream: Upstream, reusable: boolean, nowMs: number): void {
    const { backend, socket } = upstream;
    if (socket.destroyed || this.#idle + this.#closing.size >= this.maxIdle) return upstream.close();
    upstream.user = undefined;
    upstream.idleSinceMs = nowMs;
    if (socket.isPaused()) socket.resume();
    if (!reusable) {
      // The side that closes first keeps the port in TIME_WAIT, and the router would run out of ports.
      this.#closing.add(upstream);
      socket.on('close', () => this.#closing.delete(upstream));
    } else if (backend.instance.listings > 0) {
      (this.#waiting.get(backend) ?? this.#beginWaiting(backend)).push(upstream);
      this.#idle++;
    } else upstream.close();
  }

  closeStale(nowMs: number): void {
    const isStale = ({ idleSinceMs }: Upstream): boolean => nowMs - idleSinceMs > IDLE_MS;
    for (const upstream of this.#closing) if (isStale(upstream)) upstream.close();
    for (const [backend, idle] of this.#waiting) {
      const stale = idle.splice(0, idle.findLastIndex(isStale) + 1);
      for (const upstream of stale) upstream.close();
      this.#idle -= stale.length;
      if (idle.length === 0 && this.#waiting.delete(backend)) backend.closeIdle = undefined;
    }
  }

  #beginWaiting(backend: Backend): Upstream[] {
    const idle: Upstream[] = [];
    this.#waiting.set(backend, idle);
    backend.closeIdle = () => idle.forEach(({ socket }) => socket.destroy());
    return idle;
  }
}
