import type { Context, Decide, Decision } from '../../core/decision.js';
import { restoreRow } from '../../core/state/rows.js';
import { State } from '../../core/state/state.js';
import { sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Store } from '../../store/store.js';
import type { Applied } from './batch.js';
import { Term, type TermParts, UnavailableError } from './term.js';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;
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

export type EngineParts = Omit<TermParts, 'store' | 'committed' | 'broken'> & {
  readonly store: Pick<Store, 'load' | 'commit'>;
};

/**
 * The write path. State lives in memory and the store makes it durable; nothing that a caller has seen reaches it
 * before it is committed. When a commit fails, the state is thrown away and loaded again.
 */
export class Engine {
  readonly #listeners = new Set<Listener>();
  readonly #stopped = new AbortController();
  #term: Term | undefined;
  #whyNot = 'the server is starting';
  #retryMs = FIRST_RETRY_MS;
  #lastBreakMs = -Infinity;

  constructor(private readonly parts: EngineParts) {}

  get isServing(): boolean {
    return this.#term !== undefined;
  }

  /** Throws an `UnavailableError` that says why, unless calls are taken. */
  assertServing(): void {
    this.#currentTerm();
  }

  /** Returns the way to stop listening. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Rejects if the store cannot be read. Later failures are retried. */
  async start(): Promise<void> {
    const state = new State();
    for await (const rows of this.parts.store.load()) for (const row of rows) restoreRow(state, row);
    if (this.#stopped.signal.aborted) return;
    this.#term = new Term(state, {
      ...this.parts,
      committed: (applied) => this.#tell((listener) => listener.committed?.(applied)),
      broken: (cause) => void this.#recover(cause),
    });
    this.#tell((listener) => listener.serving?.());
  }

  /** Decides at once, and resolves when the decision is committed. A refusal waits for what it saw, too. */
  async execute<Value>(decide: Decide<Value>, traceId = ''): Promise<Decision<Value>> {
    return this.#currentTerm().execute(decide, traceId);
  }

  /** Like `execute`, for a caller that needs no answer and will hear of an interruption as a listener. */
  submit(decide: Decide<unknown>): void {
    this.execute(decide).catch((error: unknown) => {
      if (!(error instanceof UnavailableError))
        this.parts.logger.error({ cause: (error as Error).stack }, 'a decision failed');
    });
  }

  /** Looks at once, and resolves when what it saw is committed. What it returns must not be a live part of the state. */
  async read<Value>(look: (state: State, context: Context) => Value): Promise<Value> {
    const term = this.#currentTerm();
    const value = look(term.state, term.context());
    await term.settled();
    return value;
  }

  /** The state with its uncommitted changes: for choosing what to decide, never for anything that leaves the server. */
  peek(): State {
    return this.#currentTerm().state;
  }

  /** Lets what has been decided commit, and takes no more. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    const term = this.#term;
    [this.#term, this.#whyNot] = [undefined, 'the server is stopping'];
    await term?.settled().catch(() => {});
    term?.end(new UnavailableError(this.#whyNot, true));
    if (term) this.#tell((listener) => listener.interrupted?.());
  }

  #currentTerm(): Term {
    if (!this.#term) throw new UnavailableError(this.#whyNot);
    return this.#term;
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

  async #recover(cause: string): Promise<void> {
    const { clock, logger } = this.parts;
    const { signal } = this.#stopped;
    [this.#term, this.#whyNot] = [undefined, `the server is recovering: ${cause}`];
    logger.error({ cause }, 'reloading the state; workloads are not affected');
    this.#tell((listener) => listener.interrupted?.());
    if (clock.monotonicMs() - this.#lastBreakMs > CALM_MS) this.#retryMs = FIRST_RETRY_MS;
    this.#lastBreakMs = clock.monotonicMs();
    while (!signal.aborted) {
      try {
        await sleep(clock, this.#retryMs, signal);
        this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
        return await this.start();
      } catch (error) {
        if (!signal.aborted) logger.warn({ cause: messageOf(error) }, 'the store cannot be read yet');
      }
    }
  }
}
