import type { OpenProblem } from '../open-problems.js';
import { isAhead, MINUTE_NS, SECOND_NS } from '../time.js';

/** Longer than a restart of a cell or a server takes, and than a cell takes to count as lost. */
export const LASTING_NS = 15n * SECOND_NS;
const PATIENCE_NS: Record<Exclude<OpenProblem['alert'], 'never'>, bigint> = {
  'at-once': 0n,
  'if-it-lasts': LASTING_NS,
  'if-it-lasts-long': 2n * MINUTE_NS,
};
/** Also how long an episode is remembered after its end. */
export const LONGEST_CALM_NS = 10n * MINUTE_NS;

/** How the problems of one topic have come and gone. */
export class Episode {
  /** The problem that an alert would name. Absent while the topic has none. */
  open: OpenProblem | undefined;
  /** When it last came or went. */
  #turnedNs: bigint;
  /** For how long it was open before that, gaps left out. */
  #earlierNs = 0n;
  /** For how long it must be gone to count as ended. That grows when it comes back, so that flapping is one alert. */
  #calmNs = LASTING_NS;
  #hasBeenOpen = false;
  #criticalSinceNs: bigint | undefined;

  constructor(nowNs: bigint) {
    this.#turnedNs = nowNs;
  }

  see(open: OpenProblem | undefined, nowNs: bigint): void {
    if (open && !this.open && this.#hasBeenOpen) {
      const gapNs = this.sinceTurnNs(nowNs);
      if (gapNs >= this.#calmNs) this.#earlierNs = 0n;
      if (2n * gapNs > this.#calmNs) this.#calmNs = 2n * gapNs < LONGEST_CALM_NS ? 2n * gapNs : LONGEST_CALM_NS;
    }
    if (!open && this.open) this.#earlierNs += this.sinceTurnNs(nowNs);
    if (!open !== !this.open) this.#turnedNs = nowNs;
    this.#hasBeenOpen ||= open !== undefined;
    this.#criticalSinceNs = open?.problem.severity === 'critical' ? (this.#criticalSinceNs ?? nowNs) : undefined;
    this.open = open;
  }

  sinceTurnNs(nowNs: bigint): bigint {
    if (isAhead(this.#turnedNs, nowNs)) this.#turnedNs = nowNs;
    return nowNs - this.#turnedNs;
  }

  /** How much longer it must stay as it is before that is worth a message. */
  waitNs(nowNs: bigint): bigint {
    const alert = this.open?.alert;
    const neededNs = alert && alert !== 'never' ? PATIENCE_NS[alert] - this.#earlierNs : this.#calmNs;
    return alert === 'at-once' ? 0n : neededNs - this.sinceTurnNs(nowNs);
  }

  /** The same for having become critical. `undefined` while it is not. */
  waitAsCriticalNs(nowNs: bigint): bigint | undefined {
    if (this.#criticalSinceNs === undefined || this.open?.alert === 'if-it-lasts-long') return undefined;
    if (isAhead(this.#criticalSinceNs, nowNs)) this.#criticalSinceNs = nowNs;
    return this.#criticalSinceNs + LASTING_NS - nowNs;
  }
}
