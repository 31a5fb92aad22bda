import type { CancelTimer, Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Election } from '../../store/store.js';

/** How long standbys wait after the last renewal that they saw. The leader asks for more while renewals are slow. */
const [SHORTEST_LEASE_MS, LONGEST_LEASE_MS] = [1000, 3000];
const RENEW_EVERY_MS = 200;
/** A lease has to outlast its own renewal and the next, with room to spare. */
const RENEWALS_COVERED = 4;
const SLOWNESS_REMEMBERED_MS = 10_000;
/** A stalled process finds its lease overdue through no fault of the database, so one failure decides nothing. */
const TRIES_ONCE_OVERDUE = 2;
const LOOK_EVERY_MS = 200;

/** The leader counts on less than the standbys wait, in case its clock runs slower than theirs. */
const trusted = (durationMs: number): number => durationMs - durationMs / 15;

/**
 * The right to send. It is held, lapsed or lost. A lapsed lease that is renewed was nobody else's meanwhile, since
 * taking it raises the epoch, so a long pause delays replies but costs no reload.
 */
export class Lease {
  /** Why it has been lost or given up. */
  endedBy: string | undefined;
  onLost: ((cause: string) => void) | undefined;
  #renewedAtMs: number;
  #untilMs: number;
  #slowest = { tookMs: 0, atMs: -Infinity };
  #failedTries = 0;
  #cancelRenewal: CancelTimer;
  #waiting: (() => void)[] = [];

  /** It begins as the longest, since nothing is known yet of how slow renewals are. */
  constructor(
    private readonly election: Election,
    private readonly clock: Clock,
    askedAtMs: number,
  ) {
    this.#renewedAtMs = askedAtMs;
    this.#untilMs = askedAtMs + trusted(LONGEST_LEASE_MS);
    this.#noteRoundTrip(askedAtMs);
    this.#cancelRenewal = clock.after(this.isHeld ? RENEW_EVERY_MS : 0, () => void this.#renew());
  }

  get isHeld(): boolean {
    return this.clock.monotonicMs() < this.#untilMs;
  }

  /** Whether even the longest lease would have lapsed. Until then, standbys leave a server alone that is connected. */
  get isOverdue(): boolean {
    return this.clock.monotonicMs() >= this.#renewedAtMs + trusted(LONGEST_LEASE_MS);
  }

  /** Resolves at the next renewal, or when the lease has ended. */
  changed(): Promise<void> {
    return this.endedBy ? Promise.resolve() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Stops counting on it. The database still shows it as this server's. */
  end(cause: string): void {
    this.endedBy ??= cause;
    this.#untilMs = this.#renewedAtMs = -Infinity;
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
    const neededMs = Math.ceil(RENEWALS_COVERED * this.#slowest.tookMs);
    const durationMs = Math.min(Math.max(neededMs, SHORTEST_LEASE_MS), LONGEST_LEASE_MS);
    const untilMs = sentAtMs + trusted(durationMs);
    // A shorter lease may reach the standbys even if no answer comes back.
    this.#untilMs = Math.min(this.#untilMs, untilMs);
    const outcome = await this.election.renew(durationMs).catch(messageOf);
    if (this.endedBy) return;
    if (outcome === false) return this.#lose('another server has taken over');
    if (outcome === true) [this.#renewedAtMs, this.#untilMs] = [sentAtMs, untilMs];
    this.#noteRoundTrip(sentAtMs);
    this.#failedTries = this.isOverdue ? this.#failedTries + 1 : 0;
    if (this.#failedTries >= TRIES_ONCE_OVERDUE) {
      return this.#lose(`the lease ran out: ${outcome === true ? 'the database answers too slowly' : outcome}`);
    }
    this.#wake();
    const pauseMs = this.isOverdue ? 0 : sentAtMs + RENEW_EVERY_MS - this.clock.monotonicMs();
    this.#cancelRenewal = this.clock.after(Math.max(0, pauseMs), () => void this.#renew());
  }

  #noteRoundTrip(sentAtMs: number): void {
    const atMs = this.clock.monotonicMs();
    const tookMs = atMs - sentAtMs;
    if (tookMs >= this.#slowest.tookMs || atMs - this.#slowest.atMs > SLOWNESS_REMEMBERED_MS)
      this.#slowest = { tookMs, atMs };
  }

  #lose(cause: string): void {
    this.end(cause);
    this.onLost?.(cause);
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

/**
 * Watches the lease, and takes it when it is free or has not been renewed for its duration. That wait is what makes a
 * takeover safe, and nothing shortens it. A holder that is still connected is more likely busy than dead, and is given
 * as long as the longest lease.
 */
export class Candidate {
  #seen: { readonly beat: string; readonly sinceMs: number; readonly durationMs: number } | undefined;

  constructor(
    private readonly election: Election,
    private readonly clock: Clock,
  ) {}

  /** Until the next try, which is sooner if the lease runs out meanwhile. */
  get pauseMs(): number {
    const leftMs = this.#seen ? this.#seen.sinceMs + this.#seen.durationMs - this.clock.monotonicMs() : 0;
    return leftMs > 0 ? Math.min(Math.ceil(leftMs), LOOK_EVERY_MS) : LOOK_EVERY_MS;
  }

  /** `led`: another server has renewed it since the last try. `unsure`: its holder may be alive or dead. */
  async tryToLead(): Promise<Lease | 'led' | 'unsure'> {
    const { beat, isFree, durationMs } = await this.election.look();
    const nowMs = this.clock.monotonicMs();
    const before = this.#seen;
    const seen = (this.#seen = before?.beat === beat ? before : { beat, sinceMs: nowMs, durationMs });
    const silentMs = nowMs - seen.sinceMs;
    if (!isFree && silentMs < durationMs) return before && before !== seen ? 'led' : 'unsure';
    if (!isFree && silentMs < LONGEST_LEASE_MS && (await this.election.isHolderConnected())) return 'unsure';
    if (!(await this.election.take(beat, LONGEST_LEASE_MS))) return 'unsure';
    this.#seen = undefined;
    return new Lease(this.election, this.clock, nowMs);
  }
}
