import type { Clock } from '../../platform/clock.js';
import { Http2Link } from '../http2/upstream.js';
import type { Backend } from '../table/instances.js';
import { Http1Upstream, type Keeper, type Purpose } from './http1-upstream.js';
import type { Upstream } from './sides.js';

/** Shorter than common servers keep an idle connection. */
const IDLE_MS = 1500;
/** Far shorter than any server keeps one: their settings count in whole seconds. */
const FRESH_MS = 250;
/** An instance that closes a connection after being idle for less than this cannot be trusted to keep a fresh one. */
const HASTY_MS = 3 * FRESH_MS;
const DISTRUST_MS = 60_000;
/** For an instance to close a connection that is not to be used again. */
const CLOSE_MS = 250;

interface Kept {
  /** The most recently used last. */
  readonly idle: Http1Upstream[];
  links: Http2Link[];
}

/** The connections to instances that outlast a request. */
export class Upstreams implements Keeper {
  readonly #kept = new Map<Backend, Kept>();
  readonly #closing = new Set<Http1Upstream>();
  readonly #distrustedUntilMs = new WeakMap<Backend, number>();
  #idle = 0;

  constructor(
    private readonly maxIdle: number,
    private readonly clock: Clock,
  ) {}

  connect(backend: Backend, purpose: Purpose): Upstream {
    return new Http1Upstream(backend, purpose, this);
  }

  /** For a request that can be sent again if the instance turns out to have closed the connection. */
  takeIdle(backend: Backend): Upstream | undefined {
    const idle = this.#kept.get(backend)?.idle;
    for (let upstream; (upstream = idle?.pop());) {
      this.#idle--;
      if (!upstream.socket.destroyed) return upstream;
    }
    return undefined;
  }

  /** For any other request: a connection that the instance's keep-alive timer cannot be about to close. */
  takeFresh(backend: Backend, nowMs: number): Upstream {
    if (nowMs < (this.#distrustedUntilMs.get(backend) ?? 0)) return this.connect(backend, 'single');
    const idle = this.#kept.get(backend)?.idle ?? [];
    for (; idle.at(-1)?.socket.destroyed; this.#idle--) idle.pop();
    const last = idle.at(-1);
    return last && nowMs - last.askedAtMs < FRESH_MS ? this.takeIdle(backend)! : this.connect(backend, 'shared');
  }

  http2Stream(backend: Backend): Upstream {
    const { links } = this.#keptFor(backend);
    let link = links.find(({ hasRoom }) => hasRoom);
    if (!link) links.push((link = new Http2Link(backend, this.clock)));
    return link.stream();
  }

  keep(upstream: Http1Upstream, nowMs: number): void {
    if (upstream.backend.instance.listings === 0) return upstream.close();
    if (this.#isFull) return upstream.reset();
    upstream.idleSinceMs = nowMs;
    this.#keptFor(upstream.backend).idle.push(upstream);
    this.#idle++;
  }

  awaitClose(upstream: Http1Upstream, nowMs: number): void {
    if (this.#isFull) return upstream.reset();
    upstream.idleSinceMs = nowMs;
    this.#closing.add(upstream);
    upstream.socket.on('close', () => this.#closing.delete(upstream));
  }

  closedUnasked({ backend, idleSinceMs }: Http1Upstream): void {
    if (this.clock.monotonicMs() - idleSinceMs < HASTY_MS) this.distrust(backend);
  }

  distrust(backend: Backend): void {
    this.#distrustedUntilMs.set(backend, this.clock.monotonicMs() + DISTRUST_MS);
  }

  closeStale(nowMs: number): void {
    for (const upstream of this.#closing) if (nowMs - upstream.idleSinceMs > CLOSE_MS) upstream.reset();
    for (const [backend, kept] of this.#kept) {
      const { idle } = kept;
      const stale = idle.splice(0, idle.findLastIndex(({ idleSinceMs }) => nowMs - idleSinceMs > IDLE_MS) + 1);
      for (const upstream of stale) upstream.close();
      this.#idle -= stale.length;
      for (const link of kept.links) link.closeIfIdleSince(nowMs - IDLE_MS);
      kept.links = kept.links.filter(({ isClosed }) => !isClosed);
      if (idle.length + kept.links.length === 0 && this.#kept.delete(backend)) backend.closeIdle = undefined;
    }
  }

  get #isFull(): boolean {
    return this.#idle + this.#closing.size >= this.maxIdle;
  }

  #keptFor(backend: Backend): Kept {
    const known = this.#kept.get(backend);
    if (known) return known;
    const kept: Kept = { idle: [], links: [] };
    this.#kept.set(backend, kept);
    backend.closeIdle = () => {
      for (const upstream of kept.idle) upstream.close();
      for (const link of kept.links) link.closeIfIdleSince(Infinity);
    };
    return kept;
  }
}
