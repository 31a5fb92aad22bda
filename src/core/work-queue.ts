// What a controller has yet to look at. A key leaves only once the decision about it has been applied.
import { Alarms } from './alarms.js';
import { accept, type Context, type Decision } from './decision.js';
import type { State } from './state/state.js';
import { Table } from './state/table.js';
import { isAhead, isoTime, MILLISECOND_NS, MINUTE_NS, SECOND_NS } from './time.js';

const FIRST_RETRY_NS = 100n * MILLISECOND_NS;
const ATTEMPTS_BEFORE_SET_ASIDE = 5;
const SET_ASIDE_NS = MINUTE_NS;
/** A change to a failing subject may be its cure, so it is tried sooner than its pause says, but no faster than this. */
const LEAST_PAUSE_NS = SECOND_NS;

/** A subject about which a controller keeps failing to decide. That is a fault of skep's, and holds up nothing else. */
export interface SetAside {
  readonly controller: string;
  /** Such as the name of an app. */
  readonly subject: string;
  readonly cause: string;
  readonly since: string;
}

export const setAside = new Table<SetAside>('set-aside', 'volatile');

interface Failure {
  /** 0 for a key that only shared a failed decision with others. It is then tried alone. */
  readonly attempts: number;
  readonly atNs: bigint;
  readonly notBeforeNs: bigint;
}

export class WorkQueue<Key = string> {
  readonly #ready = new Set<Key>();
  readonly #alarms = new Alarms<Key>();
  readonly #failures = new Map<Key, Failure>();
  /** What the table of set-aside subjects has yet to be told. */
  readonly #unreported = new Map<string, SetAside | undefined>();
  #taken: readonly Key[] = [];
  #lastNs = 0n;

  constructor(
    private readonly controller: string,
    private readonly subjectOf: (key: Key) => string = String,
  ) {}

  get dueAtNs(): bigint | undefined {
    return this.#unreported.size > 0 ? 0n : this.#alarms.firstNs;
  }

  /** Whether keys have been taken, and their decision is not yet applied. */
  get isHolding(): boolean {
    return this.#taken.length > 0;
  }

  add(key: Key): void {
    this.#ready.add(key);
  }

  addAll(keys: Iterable<Key>): void {
    for (const key of keys) this.#ready.add(key);
  }

  /** Replaces the key's alarm. Every alarm also rings when the clock is set back. */
  wakeAt(key: Key, atNs: bigint | undefined): void {
    this.#alarms.set(key, atNs);
  }

  /** For a subject that no longer exists. */
  delete(key: Key): void {
    this.#ready.delete(key);
    if (!this.#failures.has(key)) return;
    this.#alarms.set(key, undefined);
    this.#recovered(key);
  }

  isFailing(key: Key): boolean {
    return this.#failures.has(key);
  }

  /** The first decision that any of the keys leads to. */
  decideNext({ nowNs }: Context, decide: (key: Key) => Decision | undefined): Decision | undefined {
    for (let keys; (keys = this.take(nowNs, 1)).length > 0;) {
      const decision = decide(keys[0]!);
      if (decision) return decision;
    }
    return undefined;
  }

  /** The keys for one decision. */
  take(nowNs: bigint, limit: number): Key[] {
    const wasSetBack = isAhead(this.#lastNs, nowNs);
    this.#lastNs = nowNs;
    this.succeeded();
    this.addAll(this.#alarms.takeDue(wasSetBack ? undefined : nowNs));
    const keys: Key[] = [];
    for (const key of this.#ready) {
      const failure = this.#failures.get(key);
      if (failure && keys.length > 0) break;
      this.#ready.delete(key);
      if (failure && failure.notBeforeNs > nowNs && !isAhead(failure.atNs, nowNs))
        this.#alarms.set(key, failure.notBeforeNs);
      else if (keys.push(key) >= limit || failure) break;
    }
    return this.holding(keys);
  }

  /** For keys that a controller chose by itself, so that a failure is put down to them. */
  holding(keys: Key[]): Key[] {
    this.#taken = keys;
    for (const key of keys) this.#ready.delete(key);
    return keys;
  }

  /** The decision about the keys that were taken last has been applied. */
  succeeded(): void {
    if (this.#failures.size > 0) for (const key of this.#taken) if (this.#failures.has(key)) this.#recovered(key);
    this.#taken = [];
  }

  /** That decision threw, or could not be applied. Tells whether this is news, and so worth a line in the log. */
  failed(cause: string, nowNs: bigint): boolean {
    const [key, ...others] = this.#taken;
    this.#taken = [];
    if (key === undefined) return true;
    if (others.length > 0) {
      for (const one of [key, ...others]) this.#failures.set(one, { attempts: 0, atNs: nowNs, notBeforeNs: nowNs });
      this.addAll([key, ...others]);
      return false;
    }
    const attempts = (this.#failures.get(key)?.attempts ?? 0) + 1;
    const pauseNs = attempts < ATTEMPTS_BEFORE_SET_ASIDE ? FIRST_RETRY_NS << BigInt(attempts - 1) : SET_ASIDE_NS;
    const notBeforeNs = nowNs + (pauseNs < LEAST_PAUSE_NS ? pauseNs : LEAST_PAUSE_NS);
    this.#failures.set(key, { attempts, atNs: nowNs, notBeforeNs });
    this.#ready.delete(key);
    this.#alarms.set(key, nowNs + pauseNs);
    if (attempts === ATTEMPTS_BEFORE_SET_ASIDE) {
      const subject = this.subjectOf(key);
      this.#unreported.set(subject, { controller: this.controller, subject, cause, since: isoTime(nowNs) });
    }
    return attempts === 1 || attempts === ATTEMPTS_BEFORE_SET_ASIDE;
  }

  /** Brings the table of set-aside subjects up to date. */
  report(state: State): Decision | undefined {
    if (this.#unreported.size === 0) return undefined;
    const changes = [...this.#unreported].map(([subject, entry]) =>
      setAside.put(state, `${this.controller} ${subject}`, entry),
    );
    this.#unreported.clear();
    return accept(changes);
  }

  #recovered(key: Key): void {
    if (this.#failures.get(key)!.attempts >= ATTEMPTS_BEFORE_SET_ASIDE)
      this.#unreported.set(this.subjectOf(key), undefined);
    this.#failures.delete(key);
  }
}
