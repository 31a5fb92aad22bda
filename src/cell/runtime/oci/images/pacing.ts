// Retries and rate limits for requests to registries.
import { type Clock, sleep } from '../../../../platform/clock.js';
import { BackOff } from '../../../../platform/retry.js';
import { formatDuration } from '../../../diego-format.js';
import { type Call, Unavailable } from './registry-client.js';

const PAUSES = { firstMs: 500, longestMs: 30_000 };
const ATTEMPTS = 3;
const ATTEMPTS_WHEN_BUSY = 6;
/** A longer wait fails the pull, so that the user learns of it. */
const LONGEST_WAIT_MS = 300_000;
/** A wrong header must not shut a registry off for good. */
const LONGEST_PAUSE_MS = 3_600_000;
const MAX_PAUSED = 1000;

/** The registry is up, and asks for fewer requests. */
export class Busy extends Unavailable {
  constructor(
    message: string,
    readonly retryAfterMs: number | undefined,
  ) {
    super(message);
  }
}

/** When a registry asks for a pause, every pull under that account waits, including those of restarting instances. */
export class Pacing {
  readonly #paused = new Map<string, { untilMs: number; message: string }>();

  constructor(private readonly clock: Clock) {}

  async attempt<Value>(account: string, call: Call, request: () => Promise<Value>): Promise<Value> {
    const backOff = new BackOff(PAUSES);
    for (let attempts = 1; ; attempts++) {
      await this.#waitOut(account, call);
      try {
        return await request();
      } catch (error) {
        if (!(error instanceof Unavailable) || call.signal.aborted) throw error;
        const isBusy = error instanceof Busy;
        if (isBusy) this.#pause(account, error.retryAfterMs ?? backOff.nextMs(), error.message);
        if (attempts >= (isBusy ? ATTEMPTS_WHEN_BUSY : ATTEMPTS)) throw error;
        if (!isBusy) await backOff.wait({ clock: this.clock, signal: call.signal });
      }
    }
  }

  #pause(account: string, ms: number, message: string): void {
    if (this.#paused.size >= MAX_PAUSED) this.#paused.clear();
    this.#paused.set(account, { untilMs: this.clock.monotonicMs() + Math.min(ms, LONGEST_PAUSE_MS), message });
  }

  async #waitOut(account: string, call: Call): Promise<void> {
    const { untilMs = 0, message = '' } = this.#paused.get(account) ?? {};
    const leftMs = untilMs - this.clock.monotonicMs();
    if (leftMs <= 0) return;
    const left = formatDuration(1000 * Math.ceil(leftMs / 1000));
    if (leftMs > LONGEST_WAIT_MS || untilMs > call.deadlineMs) {
      throw new Unavailable(`${message} (it is not to be asked again for ${left})`);
    }
    call.say(`Waiting ${left}, because ${message}`);
    await sleep(this.clock, leftMs, call.signal);
  }
}
