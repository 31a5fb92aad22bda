// Orders about volumes in, reports out. It has no I/O of its own, so a simulator can give it a disk.
import type { JobReport, VolumeCopy, VolumeJob, VolumeOrders, VolumeReport } from '../../api/volumes/link.js';
import type { VolumeProgress } from '../../api/volumes/operations.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';

const PROGRESS_MS = 500;
const MAX_ERROR_CHARACTERS = 2000;

/** It is started anew after a restart of the cell, so it must be repeatable. What it throws fails its operation. */
export type JobHandler = (
  job: VolumeJob,
  context: { signal: AbortSignal; progress(progress: VolumeProgress): void },
) => Promise<Record<string, unknown> | void>;

export interface VolumeDisk {
  copies(): VolumeCopy[];
  isHeld(id: string): boolean;
  setAside(id: string, atMs: number): void;
  /** Those that have staged or scratch data. */
  operations(): string[];
  discardOperation(operation: string): void;
}

export interface AgentParts {
  disk: VolumeDisk;
  /** By the kind of job. */
  handlers: Readonly<Record<string, JobHandler>>;
  clock: Clock;
  logger: Pick<Logger, 'info' | 'warn'>;
}

export class VolumeAgent {
  /** Those that the server lists, with their reports once they have ended. */
  readonly #jobs = new Map<string, { abort: AbortController; report?: JobReport }>();
  /** By operation: the end of the last work that uses its folder. */
  readonly #busy = new Map<string, Promise<unknown>>();
  #orders: VolumeOrders | undefined;
  #send: ((report: VolumeReport) => void) | undefined;
  #told = '';

  constructor(private readonly parts: AgentParts) {}

  /** For the hello. */
  copies(): VolumeCopy[] {
    const copies = this.parts.disk.copies();
    this.#told = JSON.stringify(copies);
    return copies;
  }

  linked(send: (report: VolumeReport) => void): void {
    this.#send = send;
  }

  /** Jobs go on, but the orders are dropped: the next server may not count the same copies as outdated. */
  unlinked(): void {
    this.#send = undefined;
    this.#orders = undefined;
  }

  obey(orders: VolumeOrders): void {
    this.#orders = orders;
    for (const [id, { abort }] of this.#jobs) {
      if (orders.jobs.some((job) => job.id === id)) continue;
      abort.abort();
      this.#jobs.delete(id);
    }
    for (const job of orders.jobs) {
      const known = this.#jobs.get(job.id);
      if (!known) this.#start(job);
      else if (known.report) this.#send?.(known.report);
    }
    this.review();
  }

  /** Sets outdated copies aside, discards the folders of ended operations, and reports any change of the copies. */
  review(): void {
    const { disk, clock, logger } = this.parts;
    if (!this.#send) return;
    const atMs = wallTimeMs(clock);
    const { outdated = [], operations } = this.#orders ?? {};
    for (const { id, generation, kept } of outdated.length > 0 ? disk.copies() : []) {
      if (kept || disk.isHeld(id) || !outdated.some((one) => one.id === id && one.generation === generation)) continue;
      this.#attempt(() => {
        disk.setAside(id, atMs);
        logger.info({ volume: id }, 'set a copy aside, since its volume is on another cell now');
      });
    }
    for (const operation of operations ? disk.operations() : []) {
      if (!operations!.includes(operation) && !this.#busy.has(operation))
        this.#attempt(() => disk.discardOperation(operation));
    }
    const [before, copies] = [this.#told, this.copies()];
    if (before !== this.#told) this.#send({ kind: 'volume-copies', copies });
  }

  /** Runs work that uses an operation's folder, after any other such work. The folder is kept for that long. */
  inTurn<Value>(operation: string, work: () => Promise<Value>): Promise<Value> {
    const result = (this.#busy.get(operation) ?? Promise.resolve()).then(work);
    const ended: Promise<unknown> = result
      .catch(() => {})
      .then(() => {
        if (this.#busy.get(operation) === ended) this.#busy.delete(operation);
        this.review();
      });
    this.#busy.set(operation, ended);
    return result;
  }

  /** Aborts every job. The next run of the cell starts them again. */
  async close(): Promise<void> {
    this.unlinked();
    for (const { abort } of this.#jobs.values()) abort.abort();
    this.#jobs.clear();
    await Promise.all(this.#busy.values());
  }

  #start(job: VolumeJob): void {
    const { handlers, clock } = this.parts;
    const entry: { abort: AbortController; report?: JobReport } = { abort: new AbortController() };
    const { signal } = entry.abort;
    const about = { kind: 'volume-job', id: job.id, operation: job.operation } as const;
    let last: { atMs: number; text?: string } = { atMs: -Infinity };
    const progress = (now: VolumeProgress): void => {
      if (signal.aborted || (now.text === last.text && clock.monotonicMs() - last.atMs < PROGRESS_MS)) return;
      last = { atMs: clock.monotonicMs(), text: now.text };
      this.#send?.({ ...about, state: 'running', progress: { ...now, text: now.text?.slice(0, 1000) } });
    };
    this.#jobs.set(job.id, entry);
    void this.inTurn(job.operation, async () => {
      try {
        signal.throwIfAborted();
        if (!Object.hasOwn(handlers, job.kind)) throw new Error(`this cell's skep is too old for a ${job.kind}`);
        entry.report = {
          ...about,
          state: 'done',
          result: (await handlers[job.kind]!(job, { signal, progress })) ?? undefined,
        };
      } catch (error) {
        entry.report = { ...about, state: 'failed', error: messageOf(error).slice(0, MAX_ERROR_CHARACTERS) };
      }
      // The server must know of the copies that a job made before it acts on the job's end.
      this.review();
      if (!signal.aborted) this.#send?.(entry.report);
    });
  }

  #attempt(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.parts.logger.warn({}, messageOf(error));
    }
  }
}
