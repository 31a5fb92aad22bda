// Carries a move's data from one cell to the other, through their links. So it is encrypted as they are, and the two
// cells need no way to each other.
import type { Duplex } from 'node:stream';
import { PASS, receipt, type VolumeStream } from '../../api/volumes/link.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { awaitedCell } from '../../core/apps/volumes/advance.js';
import {
  caughtUp,
  currentAttempt,
  noteProgress,
  transferEnded,
  transferred,
} from '../../core/apps/volumes/transfers.js';
import { cells, links } from '../../core/cells/cells.js';
import type { Change, Decide } from '../../core/decision.js';
import { isHeld } from '../../core/hold/hold.js';
import { unfinishedOperations, volumeOperations } from '../../core/volumes/operations.js';
import { sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { splitLines } from '../../platform/lines.js';
import { LinkClosed } from '../../platform/link/link.js';
import type { ServerParts } from '../parts.js';
import { readMeasurement } from './measure.js';

const MAX_AT_ONCE = 8;
/** Passes are repeated while the service runs, until one more would not make the last one much shorter. */
const [MAX_PASSES, SHORT_ENOUGH_MS, WORTHWHILE_GAIN] = [5, 200, 0.7];
/** Between passes, while the stop waits for something else. */
const PAUSE_MS = 500;
const WATCHED = [volumeOperations, links, cells];

type Parts = Pick<ServerParts, 'engine' | 'cells' | 'clock'>;

/** One attempt at one move. The cells remember in memory only what has been copied, so any break ends it. */
class Transfer {
  readonly #ended = new AbortController();
  readonly #streams: Duplex[] = [];
  #failure: { cause: string; isFault: boolean } | undefined;
  #wake = (): void => {};

  constructor(
    private readonly parts: Parts,
    readonly operation: VolumeOperation,
  ) {}

  /** Its operation's record has changed. */
  notice(): void {
    this.#wake();
  }

  end(): void {
    this.#ended.abort();
    for (const stream of this.#streams) stream.destroy();
    this.#wake();
  }

  async run(): Promise<void> {
    try {
      await this.#carry();
    } catch (error) {
      const failure = this.#failure ?? { cause: messageOf(error), isFault: false };
      if (this.#failure ?? !this.#ended.signal.aborted)
        await this.parts.engine.record((state, context) => transferEnded(state, this.operation, failure, context));
    } finally {
      this.end();
    }
  }

  async #carry(): Promise<void> {
    const { clock } = this.parts;
    const { id, from, cellId, volumes, generation } = this.operation;
    // Only what is committed may reach a cell.
    if ((await this.#phase()) !== 'working') throw new Error('the server restarted, or another took over');
    const { labels, bytes } = await readMeasurement(this.#open(from!, { kind: 'volume-measure', volumes }));
    const source = this.#open(from!, { kind: 'volume-send', labels });
    const target = this.#open(cellId, { kind: 'volume-receive', operation: id, generation, labels, bytes });
    const receipts = splitLines(source.pipe(target));
    let passes = 0;
    const pass = async (last: boolean): Promise<number> => {
      const beganMs = clock.monotonicMs();
      passes++;
      if (last) source.end(`${PASS.last}\n`);
      else source.write(`${PASS.live}\n`);
      for (let line; !(line = await receipts.next()).done;) {
        const got = receipt.parse(JSON.parse(line.value));
        const progress = { doneBytes: got.bytes, totalBytes: bytes };
        if (passes === 1) this.parts.engine.submit((state) => noteProgress(state, this.operation, progress));
        if (got.passes === passes) return clock.monotonicMs() - beganMs;
      }
      throw new Error(`the cell ${cellId} ended the transfer`);
    };

    for (let beforeMs = Infinity, tookMs = await pass(false); passes < MAX_PASSES; tookMs = await pass(false)) {
      if (tookMs < SHORT_ENOUGH_MS || tookMs > beforeMs * WORTHWHILE_GAIN) break;
      beforeMs = tookMs;
    }
    for (;;) {
      await this.#record((state, context) => caughtUp(state, this.operation, context));
      if ((await this.#phase()) !== 'working') break;
      await sleep(clock, PAUSE_MS, this.#ended.signal);
      await pass(false);
    }
    for (;;) {
      const changed = new Promise<void>((resolve) => (this.#wake = resolve));
      if ((await this.#phase()) === 'finishing') break;
      await changed;
    }
    await pass(true);
    // The receiver ends its stream once the data is sealed.
    while (!(await receipts.next()).done);
    await this.#record((state, context) => transferred(state, this.operation, context));
  }

  /** As committed. It throws once this attempt is over. */
  async #phase(): Promise<VolumeOperation['phase']> {
    const operation = await this.parts.engine.read((state) => currentAttempt(state, this.operation));
    if (!operation) this.end();
    this.#ended.signal.throwIfAborted();
    return operation!.phase;
  }

  async #record(decide: Decide): Promise<void> {
    this.#ended.signal.throwIfAborted();
    await this.parts.engine.record(decide);
  }

  #open(cellId: string, request: VolumeStream): Duplex {
    this.#ended.signal.throwIfAborted();
    const stream = this.parts.cells.openStream(cellId, request);
    if (!stream) throw new Error(`the cell ${cellId} is not connected`);
    this.#streams.push(stream);
    return stream.on('error', (error) => {
      if (this.#ended.signal.aborted) return;
      const isFault = !(error instanceof LinkClosed);
      const cause = isFault ? `the cell ${cellId} failed: ${error.message}` : `the link to ${cellId} broke`;
      this.#failure = { cause, isFault };
      this.end();
    });
  }
}

/** Runs the transfers that the records ask for. */
export class VolumeTransfers {
  /** By the id of an operation. */
  readonly #running = new Map<string, Transfer>();

  constructor(private readonly parts: Parts) {
    const matters = (change: Change): boolean => WATCHED.some((table) => table.owns(change));
    parts.engine.listen({
      serving: () => this.#look(),
      committed: (applied) => {
        if (applied.some(({ changes }) => changes.some(matters))) this.#look();
      },
      interrupted: () => {
        for (const transfer of this.#running.values()) transfer.end();
        this.#running.clear();
      },
    });
  }

  #look(): void {
    const { engine } = this.parts;
    if (!engine.isServing) return;
    const state = engine.peek();
    for (const transfer of this.#running.values()) {
      if (currentAttempt(state, transfer.operation)) transfer.notice();
      else transfer.end();
    }
    for (const operation of unfinishedOperations(state).values()) {
      const { id, kind, phase } = operation;
      if (kind !== 'move' || phase === 'switching' || this.#running.has(id) || isHeld(state)) continue;
      // One that is past `working` lost its transfer with the last server, and must let the service run again.
      if (phase === 'working' && (awaitedCell(state, operation) ?? this.#running.size >= MAX_AT_ONCE)) continue;
      this.#start(operation);
    }
  }

  #start(operation: VolumeOperation): void {
    const transfer = new Transfer(this.parts, operation);
    this.#running.set(operation.id, transfer);
    transfer
      .run()
      // The server has stopped serving, and looks again when it serves.
      .catch(() => {})
      .finally(() => {
        if (this.#running.get(operation.id) !== transfer) return;
        this.#running.delete(operation.id);
        this.#look();
      });
  }
}
