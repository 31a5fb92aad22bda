import type { CancelTimer, Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Election } from '../../store/store.js';

/** How long standbys wait after the last renewal that they saw. */
const LEASE_MS = 3000;
/** The leader counts on less, in case its clock runs slower than theirs. */
const TRUSTED_MS = 2800;
const RENEW_EVERY_MS = 400;
/** A stalled process finds its lease lapsed through no fault of the database, so one failure decides nothing. */
const TRIES_ONCE_LAPSED = 2;

/**
 * The right to send. It is held, lapsed or lost. A lapsed lease that is renewed was nobody else's meanwhile, since
 * taking it raises the epoch, so a long pause delays replies but costs no reload.
 */
export class Lease {
  /** Why it has been lost or given up. */
  endedBy: string | undefined;
  onLost: ((cause: string) => void) | undefined;
  #untilMs: number;
  #failedTries = 0;
  #cancelRenewal: CancelTimer;
  #waiting: (() => void)[] = [];

  constructor(
    private readonly election: Election,
    private readonly clock: Clock,
    askedAtMs: number,
  ) {
    this.#untilMs = askedAtMs + TRUSTED_MS;
    this.#cancelRenewal = clock.after(this.isHeld ? RENEW_EVERY_MS : 0, () => void this.#renew());
  }

  get isHeld(): boolean {
    return this.clock.monotonicMs() < this.#untilMs;
  }

  /** Resolves at the next renewal, or when the lease has ended. */
  changed(): Promise<void> {
    return this.endedBy ? Promise.resolve() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Stops counting on it. The database still shows it as this server's. */
  end(cause: string): void {
    this.endedBy ??= cause;
    this.#untilMs = -Infinity;
    this.#cancelRenewal();
    this.#wake();
  }

  /** Lets a standby take over without waiting. If that cannot be told to the database, the lease just runs out. */
  async release(): Promise<void> {
    this.end('the lease was given up');
    await this.election.release().catch(() => {});
  }

  async #renew(): Promise<void> {
    // Counted from the sending: the answer may come any time later, and standbys count from the arrival.
    const sentAtMs = this.clock.monotonicMs();
    const outcome = await this.election.renew().catch(messageOf);
    if (this.endedBy) return;
    if (outcome === false) return this.#lose('another server has taken over');
    if (outcome === true) this.#untilMs = sentAtMs + TRUSTED_MS;
    this.#failedTries = this.isHeld ? 0 : this.#failedTries + 1;
    if (this.#failedTries >= TRIES_ONCE_LAPSED) {
      return this.#lose(`the lease ran out: ${outcome === true ? 'the database answers too slowly' : outcome}`);
    }
    this.#wake();
    const pauseMs = this.isHeld ? sentAtMs + RENEW_EVERY_MS - this.clock.monotonicMs() : 0;
    this.#cancelRenewal = this.clock.after(Math.max(0, pauseMs), () => void this.#renew());
  }

  #lose(cause: string): void {
    this.end(cause);
    this.onLost?.(cause);
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

/** Watches the lease, and takes it when it is free or has not been renewed for its duration. */
export class Candidate {
  #seen: { readonly beat: string; readonly sinceMs: number } | undefined;

  constructor(
    private readonly election: Election,
    private readonly clock: Clock,
  ) {}

  /** `led`: another server has renewed it since the last try. `unsure`: its holder may be alive or dead. */
  async tryToLead(): Promise<Lease | 'led' | 'unsure'> {
    const { beat, isFree, durationMs } = await this.election.look();
    const nowMs = this.clock.monotonicMs();
    const before = this.#seen;
    const seen = (this.#seen = before?.beat === beat ? before : { beat, sinceMs: nowMs });
    if (!isFree && nowMs - seen.sinceMs < durationMs) return before && before !== seen ? 'led' : 'unsure';
    if (!(await this.election.take(beat, LEASE_MS))) return 'unsure';
    this.#seen = undefined;
    return new Lease(this.election, this.clock, nowMs);
  }
}
