import type { MakeController } from '../../core/controller.js';
import { Controllers } from '../../core/controllers.js';
import type { Accepted, Context, Decide, Decision, Effect } from '../../core/decision.js';
import { ordersFor } from '../../core/links/orders.js';
import { type Row, rowsOf } from '../../core/state/rows.js';
import type { State } from '../../core/state/state.js';
import { MILLISECOND_NS } from '../../core/time.js';
import type { CancelTimer, Clock } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import type { Store } from '../../store/store.js';
import { type Applied, Batch } from './batch.js';
import type { Lease } from './lease.js';

/** Controllers stop adding to a commit at whichever of these comes first, and go on in the next. */
const CONTROLLER_CHANGES = 2000;
const CONTROLLER_TIME_MS = 20;
/** Due times are read off the wall clock, which may jump. */
const LONGEST_SLEEP_MS = 10_000;

/** The server cannot answer now. If `maybeDone`, the call's changes may still turn out to be committed. */
export class UnavailableError extends Error {
  constructor(
    message: string,
    readonly maybeDone = false,
  ) {
    super(message);
  }
}

const maybeSaved = (cause: string): UnavailableError =>
  new UnavailableError(`${cause}. The change may or may not have been saved.`, true);

export interface CommitLoopParts {
  readonly store: Pick<Store, 'commit'>;
  /** Absent if the store cannot be shared. */
  readonly lease?: Pick<Lease, 'isHeld' | 'changed'>;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly newGuid: () => string;
  /** Runs the work after whatever I/O is ready, which is what gathers calls into one commit. */
  readonly defer: (work: () => void) => void;
  readonly controllers: readonly MakeController[];
  committed(applied: readonly Applied[]): void;
  /** Memory is ahead of the store, and the term is over. */
  broken(cause: string): void;
}

/** The commit loop over one loaded state. It lasts until a commit fails, the lease is lost or the server stops. */
export class CommitLoop {
  readonly #controllers: Controllers;
  #open = new Batch();
  #committing: Batch | undefined;
  #flushScheduled = false;
  #controllersBusy = false;
  #cancelWake: CancelTimer | undefined;
  #wakeAtNs: bigint | undefined;
  #over: UnavailableError | undefined;

  constructor(
    readonly state: State,
    private readonly parts: CommitLoopParts,
  ) {
    this.#controllers = new Controllers(
      parts.controllers,
      state,
      () => this.context(),
      (error) => this.#report(error),
    );
    this.#scheduleFlush();
  }

  /** Whether the next commit has all that it may hold. */
  get isFull(): boolean {
    return this.#open.isFull;
  }

  context(): Context {
    return { nowNs: this.parts.clock.nowNs(), newGuid: this.parts.newGuid };
  }

  /** Decides at once, and resolves when the decision and all its later slices are committed. */
  async execute<Value>(decide: Decide<Value>, traceId: string): Promise<Decision<Value>> {
    const decision = this.#decide(decide, traceId);
    const changed = decision.ok && decision.changes.length > 0;
    await (changed ? this.#open.done : this.settled());
    try {
      if (decision.ok && decision.next) await this.#finish(decision, traceId);
      if (!this.#isLeased) await this.#leased();
    } catch (error) {
      throw error instanceof UnavailableError ? maybeSaved(error.message) : error;
    }
    return decision;
  }

  /** Resolves when everything that the state shows now is committed, and no other server can have changed it since. */
  async settled(): Promise<void> {
    if (this.#over) throw this.#over;
    const last = this.#open.applied.length > 0 ? this.#open : this.#committing;
    // Whatever became of that commit, it was not this caller's.
    if (last) await last.done.catch(() => Promise.reject(this.#over!));
    if (!this.#isLeased) await this.#leased();
  }

  /** Fails whoever waits. Only the commit that is under way can still land. */
  end(cause: string): void {
    if (this.#over) return;
    this.#over = new UnavailableError(cause);
    this.#cancelWake?.();
    this.#committing?.reject(maybeSaved(cause));
    this.#open.reject(this.#over);
  }

  get #isLeased(): boolean {
    return this.parts.lease?.isHeld ?? true;
  }

  /** Whoever ends the lease ends the term too, so this does not wait for ever. */
  async #leased(): Promise<void> {
    while (!this.#isLeased) {
      if (this.#over) throw this.#over;
      await this.parts.lease!.changed();
    }
  }

  #decide<Value>(decide: Decide<Value>, traceId: string): Decision<Value> {
    if (this.#over) throw this.#over;
    const decision = decide(this.state, this.context());
    if (decision.ok) this.#apply(decision, traceId);
    return decision;
  }

  async #finish(first: Decision<unknown>, traceId: string): Promise<void> {
    for (let decision = first; decision.ok && decision.next; await this.settled()) {
      // A slice without changes waits for no commit, and must still let other work in.
      await new Promise<void>((resolve) => this.parts.defer(resolve));
      decision = this.#decide(decision.next, traceId);
    }
  }

  #apply(decision: Accepted<unknown>, traceId: string): void {
    const { changes, effects } = decision;
    if (changes.length === 0 && effects.length === 0) return;
    const orders: Effect[] = [];
    const rows: Row[] = [];
    // A faulty decision is taken back, since loading the state again would only lead to the same decision.
    this.state.applyAll(changes, () => {
      for (const change of changes) {
        orders.push(...ordersFor(this.state, change));
        rows.push(...rowsOf(change));
      }
    });
    this.#open.add({ changes, effects: orders.length > 0 ? [...orders, ...effects] : effects, traceId }, rows);
    this.#controllers.notice(decision);
    this.#scheduleFlush();
  }

  #break(cause: string): void {
    if (this.#over) return;
    this.end(cause);
    this.parts.broken(cause);
  }

  #scheduleFlush(): void {
    if (this.#flushScheduled || this.#committing) return;
    this.#flushScheduled = true;
    this.parts.defer(() => void this.#flush());
  }

  async #flush(): Promise<void> {
    if (!this.#over && !this.#isLeased) {
      // The calls stay unsent meanwhile, so that if the lease is lost they can be told to try another server.
      await this.parts.lease!.changed();
      return this.parts.defer(() => void this.#flush());
    }
    if (!this.#over) this.#runControllers();
    this.#flushScheduled = false;
    if (this.#over) return;
    const batch = this.#open;
    if (batch.applied.length > 0) {
      [this.#committing, this.#open] = [batch, new Batch()];
      try {
        const rows = batch.rows();
        if (rows.length > 0) await this.parts.store.commit(rows);
        while (!this.#over && !this.#isLeased) await this.parts.lease!.changed();
        if (this.#over) return;
        this.parts.committed(batch.applied);
      } catch (error) {
        return this.#break(`a commit failed: ${messageOf(error)}`);
      }
      this.#committing = undefined;
      batch.resolve();
    }
    if (this.#open.applied.length > 0 || this.#controllersBusy) this.#scheduleFlush();
    else this.#sleepUntilDue();
  }

  #runControllers(): void {
    const { clock } = this.parts;
    const [deadlineMs, limit] = [clock.monotonicMs() + CONTROLLER_TIME_MS, this.#open.size + CONTROLLER_CHANGES];
    do this.#controllersBusy = this.#controllers.step((decision) => this.#carryOut(decision));
    while (this.#controllersBusy && this.#open.size < limit && clock.monotonicMs() < deadlineMs);
  }

  #carryOut(decision: Accepted<unknown>): void {
    this.#apply(decision, '');
    if (!decision.next) return;
    this.settled()
      .then(() => this.#finish(decision, ''))
      .catch((error: unknown) => this.#report(error));
  }

  #report(error: unknown): void {
    if (error instanceof UnavailableError) return;
    this.parts.logger.error({ cause: error instanceof Error ? error.stack : error }, 'a controller failed to decide');
  }

  #sleepUntilDue(): void {
    const { clock } = this.parts;
    const nowNs = clock.nowNs();
    const latestNs = nowNs + BigInt(LONGEST_SLEEP_MS) * MILLISECOND_NS;
    const { dueAtNs = latestNs } = this.#controllers;
    const wakeAtNs = dueAtNs < latestNs ? dueAtNs : latestNs;
    if (this.#wakeAtNs !== undefined && this.#wakeAtNs <= wakeAtNs) return;
    this.#cancelWake?.();
    this.#wakeAtNs = wakeAtNs;
    this.#cancelWake = clock.after(Math.max(0, Number((wakeAtNs - nowNs) / MILLISECOND_NS)) + 1, () => {
      this.#wakeAtNs = undefined;
      // Counts as busy, so that they step again even if a commit is under way just now.
      this.#controllersBusy = true;
      this.#scheduleFlush();
    });
  }
}
