import { CONTEXT_BYTES, LOSS_NOTICE, type LogOutput } from '../../api/logs.js';
import type { ContainerLog } from './container-log.js';
import { type Entry, isEntry, parseLine, readLines } from './segment.js';
import type { LogPlace } from './tail.js';

const READ_BYTES = 16 * 1024;
const GAP_NOTICE = btoa(`${LOSS_NOTICE}it was written faster than it was read\n`);

export interface Reading {
  start: LogPlace;
  /** Entries up to this position are left out. */
  afterPosition: number;
  /** Whether the very next one is expected, rather than whichever is the oldest that is kept. */
  resumes: boolean;
  /** It is the caller of an attached run. */
  attached: boolean;
  /** Entries from before this time are left out. */
  fromMs?: number;
  /** The first entry of each stream says what its line had before it, so that a secret cut in two can be masked. */
  context?: boolean;
}

/** Reads one container's log forwards, holding little of it at a time. */
export class LogReader {
  readonly #place: LogPlace;
  #entries: Entry[] = [];
  #lastPosition: number;
  #expectsNext: boolean;
  #toldNotice: Entry | undefined;
  /** A restarted cell may serve a log before the run that writes it is adopted. */
  #awaitsPace: boolean;
  readonly #fromMs: number;
  /** By stream, the end of the unfinished line. Absent while that is not known, or not wanted. */
  readonly #open: Map<Entry['stream'], Buffer> | undefined;
  readonly #told = new Set<Entry['stream']>();

  constructor(
    readonly log: ContainerLog,
    { start, afterPosition, resumes, attached, fromMs = -Infinity, context }: Reading,
  ) {
    [this.#fromMs, this.#open] = [fromMs, context ? new Map() : undefined];
    this.#place = { ...start };
    [this.#lastPosition, this.#expectsNext] = [afterPosition, resumes];
    this.#awaitsPace = attached;
    this.#noteSegment();
  }

  /** The next entry that begins before `limit`, or undefined if there is none for now. */
  next(limit?: LogPlace): LogOutput | undefined {
    if (this.#awaitsPace && this.log.pace) {
      this.#awaitsPace = false;
      this.log.pace.attach(this);
      this.#noteSegment();
    }
    while (this.#entries.length === 0 && this.#readMore(limit));
    const entry = this.#entries.shift() ?? this.#unwrittenNotice();
    if (!entry) return undefined;
    const { position, timeMs, source, stream, data } = entry;
    const { id, logGuid, subject } = this.log.identity;
    const index = subject.kind === 'instance' ? subject.index : undefined;
    const before = this.#told.has(stream) ? undefined : this.#open?.get(stream)?.toString('base64');
    this.#told.add(stream);
    this.#pass(entry);
    return { kind: 'output', containerId: id, position, timeMs, logGuid, index, source, stream, data, before };
  }

  /** Call it after a search has dropped entries, so that the next entry of each stream carries `before` again. */
  tellContextAgain(): void {
    this.#told.clear();
  }

  #pass({ stream, data }: Entry): void {
    if (!this.#open) return;
    const bytes = Buffer.concat([this.#open.get(stream) ?? Buffer.alloc(0), Buffer.from(data, 'base64')]);
    this.#open.set(stream, bytes.subarray(bytes.lastIndexOf('\n') + 1).subarray(-CONTEXT_BYTES));
  }

  close(): void {
    this.log.readers.delete(this);
    this.log.pace?.detach(this);
  }

  /** It takes no position of its own, since a restarted cell would give that to other output. */
  #unwrittenNotice(): Entry | undefined {
    const notice = this.log.unwrittenNotice;
    if (!notice || notice === this.#toldNotice) return undefined;
    this.#toldNotice = notice;
    return { ...notice, position: this.#expectsNext ? this.#lastPosition : notice.position - 1 };
  }

  #readMore(limit: LogPlace | undefined): boolean {
    const place = this.#place;
    const segment = this.log.segments.find(({ number }) => number >= place.segment);
    if (!segment) return false;
    if (segment.number > place.segment) {
      this.#moveTo(segment.number);
      this.#expectsNext = true;
    }
    if (limit && (place.segment - limit.segment || place.offset - limit.offset) >= 0) return false;
    const isLast = segment === this.log.segments.at(-1);
    const { lines, bytes } = readLines(this.log.pathOf(segment), place.offset, READ_BYTES);
    if (bytes === 0 && isLast) return false;
    place.offset += bytes;
    this.#take(lines.map(parseLine).filter(isEntry));
    if (bytes === 0) this.#moveTo(segment.number + 1);
    return true;
  }

  #moveTo(segment: number): void {
    Object.assign(this.#place, { segment, offset: 0, skipBytes: 0 });
    this.#noteSegment();
  }

  #noteSegment(): void {
    this.log.readers.set(this, this.#place.segment);
    this.log.pace?.reached(this, this.#place.segment);
  }

  #take(entries: Entry[]): void {
    const [first] = entries;
    if (!first) return;
    if (this.#place.skipBytes > 0) {
      first.data = Buffer.from(first.data, 'base64').toString('base64', this.#place.skipBytes);
    }
    this.#place.skipBytes = 0;
    for (const entry of entries) {
      if (entry.position === 1)
        for (const stream of ['stdout', 'stderr'] as const) this.#open?.set(stream, Buffer.alloc(0));
      if (entry.position <= this.#lastPosition || entry.timeMs < this.#fromMs) {
        this.#pass(entry);
        this.#lastPosition = Math.max(this.#lastPosition, entry.position);
        continue;
      }
      // The notice takes the position of the last entry that was lost.
      if (this.#expectsNext && entry.position > this.#lastPosition + 1)
        this.#entries.push({ ...entry, position: entry.position - 1, stream: 'system', data: GAP_NOTICE });
      if (entry.data !== '') this.#entries.push(entry);
      [this.#lastPosition, this.#expectsNext] = [entry.position, true];
    }
  }
}
