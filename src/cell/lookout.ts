// Posts the alert that a server which is down cannot, and the all-clear. Both outlast a restart of the cell.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type AlertedProblem, alertedProblem, type Message, messageOf } from '../api/alert-messages.js';
import { lookoutDuty, type LookoutDuty } from '../api/link.js';
import type { CancelTimer, Clock } from '../platform/clock.js';
import { causeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';
import { BackOff } from '../platform/retry.js';
import { readVersionedFile, writeVersionedFile } from '../platform/versioned-file.js';
import { post } from '../platform/webhook.js';

const FORMAT_VERSION = 1;
const PAUSES = { firstMs: 1000, longestMs: 30_000 };

const kept = z.object({
  duty: lookoutDuty.optional(),
  /** What has been posted as open, and not yet as resolved. */
  posted: z.object({ webhook: z.string(), problem: alertedProblem }).optional(),
});
type Kept = z.infer<typeof kept>;

interface Outage {
  readonly sinceMs: number;
  readonly since: string;
  cause: string;
}

function problemOf(cellId: string, { since, cause }: Outage): AlertedProblem {
  return {
    ...{ id: `server-unreachable:${cellId}`, type: 'server-unreachable', severity: 'critical', degrades: false },
    ...{ subject: 'the server', message: `does not answer the cell ${cellId}`, cellId, since },
    cause: `${cause}. Workloads and routes go on, but without a server nothing is deployed, replaced, backed up or alerted.`,
    remedy: "Check the server's machine and the network. If that machine is gone for good, run `skep setup --restore`.",
  };
}

export class Lookout {
  readonly #file: string;
  readonly #closing = new AbortController();
  readonly #backOff = new BackOff(PAUSES);
  #kept: Kept = {};
  /** Absent while the cell has a link. */
  #outage: Outage | undefined;
  #cancelTimer: CancelTimer | undefined;
  /** The same in each attempt to deliver one message. */
  #messageId = randomUUID();
  #isPosting = false;

  constructor(private readonly parts: { folder: string; cellId: string; clock: Clock; logger: Logger }) {
    this.#file = join(parts.folder, 'lookout.json');
    try {
      this.#kept = kept.parse(readVersionedFile(this.#file, FORMAT_VERSION) ?? {});
    } catch (error) {
      // The server gives the duty again, and a cell must not fail to start for an alert.
      parts.logger.warn({}, `starting without the duty to post alerts: ${causeOf(error)}`);
    }
    this.unlinked('The cell has not reached it since its own start');
  }

  welcomed(): void {
    this.#outage = undefined;
    this.assign(undefined);
  }

  unlinked(cause: string): void {
    if (this.#outage) return void (this.#outage.cause = cause);
    const { clock } = this.parts;
    const since = new Date(Number(clock.nowNs() / 1_000_000n)).toISOString();
    this.#outage = { sinceMs: clock.monotonicMs(), since, cause };
    this.#lookIn(0);
  }

  assign(duty: LookoutDuty | undefined): void {
    this.#keep({ ...this.#kept, duty });
    this.#lookIn(0);
  }

  close(): void {
    this.#closing.abort();
    this.#cancelTimer?.();
  }

  #lookIn(waitMs: number): void {
    this.#cancelTimer?.();
    const { duty, posted } = this.#kept;
    const hasNews = this.#outage ? duty && !posted : posted;
    if (hasNews && !this.#closing.signal.aborted)
      this.#cancelTimer = this.parts.clock.after(waitMs, () => this.#look());
  }

  #look(): void {
    const [{ duty, posted }, outage] = [this.#kept, this.#outage];
    if (this.#isPosting) return;
    if (!outage) return void this.#post('resolved', posted!);
    const leftMs = outage.sinceMs + duty!.afterMs - this.parts.clock.monotonicMs();
    if (leftMs > 0) return this.#lookIn(leftMs);
    void this.#post('open', { webhook: duty!.webhook, problem: problemOf(this.parts.cellId, outage) });
  }

  async #post(state: Message['state'], alert: NonNullable<Kept['posted']>): Promise<void> {
    const { signal } = this.#closing;
    this.#isPosting = true;
    const miss = await post(alert.webhook, JSON.stringify(messageOf(state, [alert.problem], this.#messageId)), signal);
    this.#isPosting = false;
    if (signal.aborted) return;
    if (miss) this.parts.logger.warn({ cause: miss.cause }, 'cannot deliver an alert about the server');
    if (miss && !miss.isRefusal) return this.#lookIn(this.#backOff.nextMs());
    this.#backOff.reset();
    this.#messageId = randomUUID();
    this.#keep({ ...this.#kept, posted: state === 'open' ? alert : undefined });
    this.#lookIn(0);
  }

  #keep(next: Kept): void {
    if (JSON.stringify(next) === JSON.stringify(this.#kept)) return;
    this.#kept = next;
    try {
      if (next.duty ?? next.posted) writeVersionedFile(this.#file, { version: FORMAT_VERSION, ...next });
      else rmSync(this.#file, { force: true });
    } catch (error) {
      this.parts.logger.warn({}, `a restart will end this cell's duty to post alerts: ${causeOf(error)}`);
    }
  }
}
