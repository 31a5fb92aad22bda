import { connect, type OnReadOpts, type Socket } from 'node:net';
import type { Clock } from '../platform/clock.js';
import type { RouterStats } from './stats.js';
import type { Backend } from './table/instances.js';
import type { Pool } from './table/pool.js';

const MAX_ATTEMPTS = 5;
const AVOID_MS = 5000;
/** Finds peers that vanished without a word. */
export const TCP_KEEP_ALIVE_MS = 60_000;

export function dial({ host, port }: Backend, onread?: OnReadOpts): Socket {
  return connect({ host, port, noDelay: true, allowHalfOpen: true, onread });
}

/** The instances that one request or connection has been offered to. The current one counts as in use until `end`. */
export class Attempts {
  readonly unreachable: Backend[] = [];
  #current: Backend | undefined;
  #isOverLink = false;
  #linkFailures = 0;

  constructor(private readonly parts: { clock: Clock; stats: RouterStats }) {}

  get current(): Backend | undefined {
    return this.#current;
  }

  next(pool: Pool | undefined, nowMs: number): Backend | undefined {
    const isRetry = this.#current !== undefined;
    this.end();
    this.#current = this.unreachable.length < MAX_ATTEMPTS ? pool?.choose(this.unreachable, nowMs) : undefined;
    this.#current?.instance.beginUse();
    this.#isOverLink = this.#current?.isLinked ?? false;
    if (isRetry && this.#current) this.parts.stats.retries++;
    return this.#current;
  }

  couldNotConnect(): void {
    if (this.#isOverLink) this.#current!.shunLink();
    // The instance itself may be well, so this request may try it once more.
    if (this.#isOverLink && ++this.#linkFailures <= MAX_ATTEMPTS) return;
    this.unreachable.push(this.#current!);
    this.#current!.instance.hooks.doubted(this.#current!);
    this.#current!.avoidUntilMs = this.parts.clock.monotonicMs() + AVOID_MS;
  }

  end(): void {
    this.#current?.instance.endUse();
    this.#current = undefined;
  }
}
