import type { Context, Decide, Decision } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { BackOff } from '../../platform/retry.js';
import type { Store } from '../../store/store.js';
import type { Applied } from './batch.js';
import { CommitLoop, type CommitLoopParts, UnavailableError } from './commit-loop.js';
import { Candidate, type Lease } from './lease.js';
import { StateLoader } from './state-loader.js';

const STANDING_BY = 'this server is a standby; another one leads';
const RELOAD_PAUSES = { firstMs: 100, longestMs: 2000 };
/** Failures closer together than this are one outage, in which the pause between reloads grows. */
const CALM_MS = 10_000;

export interface Listener {
  /** Decisions whose changes are now durable, in the order in which they were made. */
  committed?(applied: readonly Applied[]): void;
  /** The state has been loaded, and calls are taken. */
  serving?(): void;
  /** Calls are no longer taken, and changes may be lost unheard: whoever follows the state must be cut off. */
  interrupted?(): void;
}

export type EngineParts = Omit<CommitLoopParts, 'store' | 'lease' | 'committed' | 'broken'> & {
  readonly store: Pick<Store, 'load' | 'catchUp' | 'commit' | 'election'>;
  /** For the pauses between reloads. */
  readonly random?: () => number;
};

/**
 * The write path. State lives in memory and the store makes it durable; nothing that a caller has seen reaches it
 * before it is committed. When a commit fails, the state is thrown away and loaded again. Of the servers that share
 * a store, only the one with the lease decides or answers; the others keep a state warm.
 */
export class Engine {
  readonly #listeners = new Set<Listener>();
  readonly #stopped = new AbortController();
  readonly #candidate: Candidate | undefined;
  readonly #loader: StateLoader;
  readonly #backOff: BackOff;
  #loop: CommitLoop | undefined;
  #lease: Lease | undefined;
  #whyNot = 'the server is starting';
  #lastBreakMs = -Infinity;

  constructor(private readonly parts: EngineParts) {
    this.#backOff = new BackOff(RELOAD_PAUSES, parts.random);
    this.#loader = new StateLoader(parts, this.#stopped.signal);
    this.#candidate = parts.store.election && new Candidate(parts.store.election, parts.clock);
  }

  /** True from `serving` until `interrupted`. To answer a caller, use `confirmServing` or `read`. */
  get isServing(): boolean {
    return this.#loop !== undefined;
  }

  /** Throws an `UnavailableError` that says why, unless calls are taken and the lease is held just now. */
  assertServing(): void {
    this.#currentLoop();
    if (this.#lease && !this.#lease.isHeld) throw new UnavailableError("the server's lease has lapsed");
  }

  /** Gives a lease that has only just lapsed, as after a pause, the time to be renewed. */
  async awaitRenewal(): Promise<void> {
    const lease = this.#loop && this.#lease;
    while (lease && !lease.isHeld && !lease.isOverdue) await lease.changed();
  }

  async confirmServing(): Promise<void> {
    await this.awaitRenewal();
    this.assertServing();
  }

  /** Returns the way to stop listening. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Resolves once the server serves or stands by. Rejects if the store cannot be read; later failures are retried. */
  async start(): Promise<void> {
    let outcome;
    while ((outcome = await this.#tryToServe()) === 'unsure' && (await this.#pause(this.#candidate!.pauseMs)));
    if (outcome === 'led') void this.#keepTrying(this.#candidate!.pauseMs);
  }

  /** Decides at once, and resolves when the decision is committed. A refusal waits for what it saw, too. */
  async execute<Value>(decide: Decide<Value>, traceId = ''): Promise<Decision<Value>> {
    if (this.#currentLoop().isFull)
      throw new UnavailableError('the server has more changes than it can store just now');
    return this.#currentLoop().execute(decide, traceId);
  }

  /** Like `execute`, for what has already happened outside, and so is not turned away by a full batch. */
  async record<Value>(decide: Decide<Value>): Promise<Decision<Value>> {
    return this.#currentLoop().execute(decide, '');
  }

  /** Like `record`, for a caller that needs no answer and will hear of an interruption as a listener. */
  submit(decide: Decide<unknown>): void {
    this.record(decide).catch((error: unknown) => {
      if (!(error instanceof UnavailableError))
        this.parts.logger.error({ cause: (error as Error).stack }, 'a decision failed');
    });
  }

  /** Looks at once, and resolves when what it saw is committed. What it returns must not be a live part of the state. */
  async read<Value>(look: (state: State, context: Context) => Value): Promise<Value> {
    const loop = this.#currentLoop();
    const value = look(loop.state, loop.context());
    await loop.settled();
    return value;
  }

  /** The state with its uncommitted changes: for choosing what to decide, never for anything that leaves the server. */
  peek(): State {
    return this.#currentLoop().state;
  }

  /** Lets what has been decided commit, and takes no more. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    const loop = this.#loop;
    [this.#loop, this.#whyNot] = [undefined, 'the server is stopping'];
    await loop?.settled().catch(() => {});
    loop?.end('the server is stopping');
    if (loop) this.#tell((listener) => listener.interrupted?.());
    await this.#lease?.release();
  }

  #currentLoop(): CommitLoop {
    if (!this.#loop) throw new UnavailableError(this.#whyNot);
    return this.#loop;
  }

  #tell(call: (listener: Listener) => void): void {
    for (const listener of [...this.#listeners]) {
      try {
        call(listener);
      } catch (error) {
        this.parts.logger.error({ cause: (error as Error).stack }, 'a listener failed');
      }
    }
  }

  /** False if the server has been stopped. */
  #pause(delayMs: number): Promise<boolean> {
    return sleep(this.parts.clock, delayMs, this.#stopped.signal).then(
      () => true,
      () => false,
    );
  }

  async #tryToServe(): Promise<'done' | 'led' | 'unsure'> {
    // Taking the lease raises the epoch, so a commit of an earlier term has either landed by now or never will.
    const lease = await this.#candidate?.tryToLead();
    if (lease === 'led' && this.#whyNot !== STANDING_BY) {
      this.#whyNot = STANDING_BY;
      this.parts.logger.info({}, 'standing by');
    }
    if (typeof lease === 'string') {
      this.#loader.keepWarm();
      return lease;
    }
    if (this.#whyNot === STANDING_BY) this.#whyNot = 'the server is taking over';
    this.#lease = lease;
    try {
      const state = await this.#loader.load();
      if (lease?.endedBy && !this.#stopped.signal.aborted) return 'unsure';
      if (state) this.#serve(state, lease);
    } finally {
      if (!this.#loop) await lease?.release();
    }
    return 'done';
  }

  #serve(state: State, lease: Lease | undefined): void {
    const loop = (this.#loop = new CommitLoop(state, {
      ...this.parts,
      lease,
      committed: (applied) => this.#tell((listener) => listener.committed?.(applied)),
      broken: (cause) => this.#recover(cause),
    }));
    if (lease) {
      lease.onLost = (cause) => {
        loop.end(cause);
        this.#recover(cause);
      };
    }
    if (lease || this.#lastBreakMs > -Infinity) this.parts.logger.info({}, 'serving');
    this.#tell((listener) => listener.serving?.());
  }

  #recover(cause: string): void {
    if (this.#stopped.signal.aborted) return;
    const { clock, logger } = this.parts;
    [this.#loop, this.#whyNot] = [undefined, `the server is recovering: ${cause}`];
    this.#lease?.end(cause);
    logger.error({ cause }, 'not serving until the state is reloaded; workloads are not affected');
    this.#tell((listener) => listener.interrupted?.());
    if (clock.monotonicMs() - this.#lastBreakMs > CALM_MS) this.#backOff.reset();
    this.#lastBreakMs = clock.monotonicMs();
    void this.#keepTrying(this.#backOff.nextMs());
  }

  async #keepTrying(delayMs: number): Promise<void> {
    while (await this.#pause(delayMs)) {
      try {
        if ((await this.#tryToServe()) === 'done') return;
        delayMs = this.#candidate!.pauseMs;
      } catch (error) {
        if (this.#stopped.signal.aborted) return;
        const whyNot = `the server cannot use its store: ${messageOf(error)}`;
        if (whyNot !== this.#whyNot)
          this.parts.logger.warn({ cause: messageOf(error) }, 'the store cannot be used yet');
        [this.#whyNot, delayMs] = [whyNot, this.#backOff.nextMs()];
      }
    }
  }
}
