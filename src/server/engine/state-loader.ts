import { restoreRow, type Row } from '../../core/state/rows.js';
import { State } from '../../core/state/state.js';
import { type Clock, sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { BackOff } from '../../platform/retry.js';
import type { Role, Store } from '../../store/store.js';

const FOLLOW_EVERY_MS = 200;
/** A row that cannot be read fails each load anew, and a load is not cheap. */
const RETRY_PAUSES = { firstMs: 400, longestMs: 10_000 };
const MISMATCHES_LOGGED = 20;

export interface LoaderParts {
  readonly store: Pick<Store, 'load' | 'catchUp'>;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly random?: () => number;
}

/**
 * Makes a state from the store's rows. On a standby it keeps one warm, so that taking over costs only the last changes.
 * Nothing reads that state, and no controller runs on it, until it is handed over.
 */
export class StateLoader {
  #warm: { readonly state: State; readonly position: string } | undefined;
  #following: AbortController | undefined;
  /** The standby's latest pass. It does not reject. */
  #pass: Promise<unknown> | undefined;
  #isStartingOver = false;

  constructor(
    private readonly parts: LoaderParts,
    private readonly stopped: AbortSignal,
  ) {
    stopped.addEventListener('abort', () => this.#following?.abort());
  }

  /** Follows the leader's changes until `load` is called. */
  keepWarm(): void {
    if (this.#following || this.stopped.aborted || !this.parts.store.catchUp) return;
    this.#following = new AbortController();
    void this.#follow(this.#following.signal);
  }

  /** For a server that now leads: all that is committed. Gives nothing if the server has been stopped. */
  async load(): Promise<State | undefined> {
    // A pass that reads everything may be nearly done. Any other is left, since it may hang on a dead connection.
    if (this.#isStartingOver) await this.#pass;
    this.#following?.abort();
    this.#following = undefined;
    if (this.parts.store.catchUp) await this.#catchUp('leader', this.stopped);
    const warm = this.#warm?.state;
    this.#warm = undefined;
    const state = this.stopped.aborted ? undefined : (warm ?? (await this.#loadAll()));
    return this.stopped.aborted ? undefined : state;
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { clock, logger, random } = this.parts;
    const backOff = new BackOff(RETRY_PAUSES, random);
    let lastCause: string | undefined;
    while (!signal.aborted) {
      const before = this.#warm?.state;
      const cause = await (this.#pass = this.#catchUp('standby', signal).then(() => undefined, messageOf));
      if (signal.aborted) return;
      if (this.#warm && this.#warm.state !== before) logger.info({}, 'the state is warm');
      if (cause === undefined) backOff.reset();
      else if (cause !== lastCause) logger.warn({ cause }, "cannot follow the leader's changes");
      lastCause = cause;
      await sleep(clock, cause === undefined ? FOLLOW_EVERY_MS : backOff.nextMs(), signal).catch(() => {});
    }
  }

  /** However it ends, the warm state is either that of its position or gone. */
  async #catchUp(role: Role, signal: AbortSignal): Promise<void> {
    const restore = this.#restorer();
    const changes: (readonly Row[])[] = [];
    let fresh: State | undefined;
    let position: string | undefined;
    try {
      for await (const page of this.parts.store.catchUp!(this.#warm?.position, role)) {
        if (signal.aborted) return;
        if (page.startsOver) [this.#warm, this.#isStartingOver, fresh] = [undefined, true, new State()];
        if (fresh) restore(fresh, page.rows);
        else changes.push(page.rows);
        position = page.position;
      }
    } finally {
      if (fresh) this.#isStartingOver = false;
    }
    if (signal.aborted) return;
    const state = fresh ?? this.#warm?.state;
    this.#warm = undefined;
    if (!state || position === undefined) return;
    for (const rows of changes) restore(state, rows);
    this.#warm = { state, position };
  }

  async #loadAll(): Promise<State> {
    const [state, restore] = [new State(), this.#restorer()];
    for await (const rows of this.parts.store.load()) {
      if (this.stopped.aborted) break;
      restore(state, rows);
    }
    return state;
  }

  /** Refusing to start over one odd row would cost more than the row can. */
  #restorer(): (state: State, rows: readonly Row[]) => void {
    let logged = 0;
    const report = (cause: string): void => {
      if (logged++ < MISMATCHES_LOGGED) this.parts.logger.error({ cause }, 'a stored record may be misread');
    };
    return (state, rows) => rows.forEach((row) => restoreRow(state, row, report));
  }
}
