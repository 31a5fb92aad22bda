import { appendFileSync, close, closeSync, fsync, openSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type { InstanceNetwork, Outcome } from '../../api/link.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import type { RunOrder } from '../reconciler.js';
import type { Progress } from '../steps/context.js';
import type { Result } from '../steps/step.js';

/** What is known about a container besides its steps. A later line's field replaces an earlier one's. */
export interface Facts {
  /** What its runtime needs to adopt it. For a task, this is the start mark. */
  sandbox?: unknown;
  /** As last reported, if it has been reported as running. */
  running?: { network: InstanceNetwork; routable: boolean };
  healthy?: boolean;
  stopRank?: number;
  stopReason?: string;
  outcome?: Outcome;
}

type Line = { order: RunOrder } | { facts: Facts } | { begin: string; atMs: number } | { end: string; result: Result };

/** The record of one container: a file of JSON lines that is only ever added to. */
export class Journal implements Progress {
  readonly facts: Facts = {};
  readonly #began = new Map<string, number>();
  readonly #results = new Map<string, Result>();
  /** Lines that a full disk refused. They go out with the next. */
  #unwritten = '';
  #bytes = 0;
  #closed = false;

  private constructor(
    private readonly file: string,
    private readonly clock: Clock,
  ) {}

  /** Nothing is written until the first `note`. */
  static create(file: string, { id, subject, definition }: RunOrder, clock: Clock): Journal {
    const journal = new Journal(file, clock);
    journal.#unwritten = `${JSON.stringify({ order: { id, subject, definition } })}\n`;
    return journal;
  }

  /** Gives undefined for a file that a crash left without its first line. Nothing of that container ran. */
  static read(file: string, clock: Clock): { journal: Journal; order: RunOrder } | undefined {
    const journal = new Journal(file, clock);
    let order: RunOrder | undefined;
    for (const text of readFileSync(file, 'utf8').split('\n').slice(0, -1)) {
      let line: Line;
      try {
        line = JSON.parse(text) as Line;
      } catch {
        break;
      }
      if ('order' in line) order = line.order;
      journal.#apply(line);
      journal.#bytes += Buffer.byteLength(text) + 1;
    }
    // A torn last line would spoil the next.
    truncateSync(file, journal.#bytes);
    return order && { journal, order };
  }

  beganAtMs(path: string): number | undefined {
    return this.#began.get(path);
  }

  resultOf(path: string): Result | undefined {
    return this.#results.get(path);
  }

  begin(path: string): void {
    if (!this.#began.has(path)) this.#add({ begin: path, atMs: wallTimeMs(this.clock) });
  }

  end(path: string, result: Result): void {
    this.#add({ end: path, result });
  }

  note(facts: Facts): void {
    this.#add({ facts });
  }

  /** Throws unless everything so far is in the file. */
  flush(): void {
    if (this.#closed || this.#unwritten === '') return;
    try {
      appendFileSync(this.file, this.#unwritten, { mode: 0o600 });
    } catch (error) {
      truncateSync(this.file, this.#bytes);
      throw error;
    }
    this.#bytes += Buffer.byteLength(this.#unwritten);
    this.#unwritten = '';
  }

  /** Resolves once everything so far would outlast a power cut. */
  async sync(): Promise<void> {
    this.flush();
    await Promise.all([this.file, dirname(this.file)].map(syncPath));
  }

  close(): void {
    this.#closed = true;
  }

  delete(): void {
    this.close();
    removeWithoutWaiting(this.file);
  }

  #add(line: Line): void {
    this.#apply(line);
    this.#unwritten += `${JSON.stringify(line)}\n`;
    try {
      this.flush();
    } catch {
      // A full disk must not stop what runs. A process is never repeated, since its runtime keeps its own record.
    }
  }

  #apply(line: Line): void {
    if ('facts' in line) Object.assign(this.facts, line.facts);
    else if ('begin' in line) this.#began.set(line.begin, line.atMs);
    else if ('end' in line) this.#results.set(line.end, line.result);
  }
}

async function syncPath(path: string): Promise<void> {
  const file = openSync(path, 'r');
  await promisify(fsync)(file).finally(() => closeSync(file));
}

/** The name goes at once. Freeing a synced file's blocks may wait for the disk, and is left to the thread that closes it. */
function removeWithoutWaiting(path: string): void {
  try {
    const file = openSync(path, 'r');
    setImmediate(close, file, () => {});
  } catch {
    // It was never written, or there is no descriptor to spare.
  }
  rmSync(path, { force: true });
}
