import type { Unreachable } from '../api/routing/link.js';
import { formatAddress } from '../platform/addresses.js';
import { type CancelTimer, type Clock, every } from '../platform/clock.js';
import { causeOf } from '../platform/errors.js';
import { dial } from './attempts.js';
import type { Backend } from './table/instances.js';

const AT_ONCE = 32;
const AGAIN_MS = 1000;

/**
 * Finds out which instances this router cannot connect to. One that answers is not tried again until traffic to it
 * fails, since some databases shut out a host that keeps connecting without a word.
 */
export class Reachability {
  readonly #waiting = new Set<Backend>();
  /** With the way to end each attempt. */
  readonly #trying = new Map<Backend, () => void>();
  /** With the cause of each. */
  readonly #failing = new Map<Backend, string>();
  readonly #stopTicking: CancelTimer;

  constructor(private readonly parts: { clock: Clock; connectMs: number; changed: () => void }) {
    this.#stopTicking = every(parts.clock, AGAIN_MS, () => {
      for (const backend of this.#failing.keys()) this.#enqueue(backend);
    });
  }

  /** Tries those that are new. */
  probe(backends: readonly Backend[]): void {
    for (const backend of backends) {
      if (!backend.hasBeenProbed) this.check(backend);
      backend.hasBeenProbed = true;
    }
  }

  /** Traffic to it has failed. */
  check(backend: Backend): void {
    if (!this.#failing.has(backend)) this.#enqueue(backend);
  }

  unreachable(): Unreachable[] {
    return [...this.#failing].map(([{ instance, host, port }, cause]) => ({
      ...instance.slot,
      id: instance.endpoint.id,
      address: formatAddress({ host, port }),
      cause,
    }));
  }

  stop(): void {
    this.#stopTicking();
    this.#waiting.clear();
    for (const end of this.#trying.values()) end();
  }

  #enqueue(backend: Backend): void {
    if (!this.#trying.has(backend)) this.#waiting.add(backend);
    this.#tryNext();
  }

  #tryNext(): void {
    for (const backend of this.#waiting) {
      if (this.#trying.size >= AT_ONCE) return;
      this.#waiting.delete(backend);
      if (backend.instance.listings > 0) this.#try(backend);
      else this.#record(backend, undefined);
    }
  }

  #try(backend: Backend): void {
    const socket = dial(backend);
    const end = (): void => {
      cancelDeadline();
      socket.destroy();
      this.#trying.delete(backend);
    };
    const settle = (cause: string | undefined): void => {
      end();
      this.#record(backend, cause);
      this.#tryNext();
    };
    const cancelDeadline = this.parts.clock.after(this.parts.connectMs, () => settle('timed out'));
    this.#trying.set(backend, end);
    socket.on('error', (error) => settle(causeOf(error))).once('connect', () => settle(undefined));
  }

  #record(backend: Backend, cause: string | undefined): void {
    if (this.#failing.get(backend) === cause) return;
    if (cause === undefined) this.#failing.delete(backend);
    else this.#failing.set(backend, cause);
    this.parts.changed();
  }
}
