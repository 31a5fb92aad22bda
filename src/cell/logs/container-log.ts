import { appendFileSync, rmSync, truncateSync } from 'node:fs';
import { LOSS_NOTICE } from '../../api/logs.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import type { Pace } from './pace.js';
import {
  type EndMark,
  type Entry,
  type Header,
  isEntry,
  type Line,
  linesBackwards,
  type LogIdentity,
  readBytes,
} from './segment.js';

export interface Segment {
  number: number;
  bytes: number;
  writtenAtMs: number;
}

export interface LogKeeper {
  clock: Clock;
  segmentBytes: number;
  /** The log has grown by so many bytes, or ended. */
  changed(log: ContainerLog, bytes: number): void;
  writeFailed(error: unknown): void;
  /** Says whether it freed anything. */
  makeRoom(log: ContainerLog): boolean;
}

/** The kept output of one container. */
export class ContainerLog {
  /** The segment that each reader has come to. */
  readonly readers = new Map<object, number>();
  /** Set for an attached run. */
  pace: Pace | undefined;
  /** The notice of a loss, for as long as the disk has no room even for that. */
  unwrittenNotice: Entry | undefined;
  /** Gets each entry that is written. */
  copy: { write(entry: Entry): void; end(): void } | undefined;
  #position = 0;
  #cursors: Record<string, string> = {};
  #torn = false;
  #closed = false;

  constructor(
    private readonly pathPrefix: string,
    readonly identity: LogIdentity,
    private readonly keeper: LogKeeper,
    /** Oldest first. */
    readonly segments: Segment[] = [],
    public ended?: EndMark,
  ) {}

  get bytes(): number {
    return this.segments.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** The caller of an attached run may yet ask for any of it. */
  get isAwaited(): boolean {
    return (this.pace?.isOn ?? false) && (!this.ended || this.readers.size > 0);
  }

  pathOf({ number }: Pick<Segment, 'number'>): string {
    return `${this.pathPrefix}.${number}`;
  }

  cursorOf(key: string): string | undefined {
    return this.#cursors[key];
  }

  /** Finds where an earlier run of the cell left off. */
  resume(): void {
    this.ended = undefined;
    const last = this.segments.at(-1);
    if (!last) return;
    this.#torn = readBytes(this.pathOf(last), last.bytes - 1, 1).toString() !== '\n';
    for (const { line } of linesBackwards(this.pathOf(last))) {
      if (!line || 'forGood' in line) continue;
      this.#position = Math.max(this.#position, line.position);
      if (!isEntry(line)) this.#cursors = { ...line.cursors, ...this.#cursors };
      else if (line.cursor) this.#cursors[line.cursor[0]] ??= line.cursor[1];
    }
  }

  /** False if the disk refused it. */
  append(source: string, stream: Entry['stream'], data: Buffer, cursor?: Entry['cursor']): boolean {
    if (this.ended) return true;
    return this.#writeNotice() && this.#writeEntry({ ...this.#entry(source, stream, data), cursor });
  }

  /** Says that output is missing here. Nothing more is written before this is. */
  noteLoss(source: string, why: string): void {
    if (this.ended || this.unwrittenNotice) return;
    this.unwrittenNotice = this.#entry(source, 'system', Buffer.from(`${LOSS_NOTICE}${why}\n`));
    this.#writeNotice();
  }

  end(forGood: boolean): void {
    if (this.ended) return;
    this.#writeNotice();
    this.ended = { forGood };
    this.#write(this.ended);
    this.#cursors = {};
    this.copy?.end();
    this.copy = undefined;
  }

  /** Gives the bytes freed. */
  dropOldestSegment(): number {
    const segment = this.segments.shift()!;
    rmSync(this.pathOf(segment), { force: true });
    return segment.bytes;
  }

  close(): void {
    this.#closed = true;
  }

  #entry(source: string, stream: Entry['stream'], data: Buffer): Entry {
    const timeMs = wallTimeMs(this.keeper.clock);
    return { position: this.#position + 1, timeMs, source, stream, data: data.toString('base64') };
  }

  #writeNotice(): boolean {
    if (this.unwrittenNotice && this.#writeEntry(this.unwrittenNotice)) this.unwrittenNotice = undefined;
    return this.unwrittenNotice === undefined;
  }

  #writeEntry(entry: Entry): boolean {
    if (!this.#write(entry)) return false;
    this.#position = entry.position;
    this.copy?.write(entry);
    if (entry.cursor) this.#cursors[entry.cursor[0]] = entry.cursor[1];
    return true;
  }

  #write(line: Line): boolean {
    if (this.#closed) return true;
    let segment = this.segments.at(-1);
    let text = `${this.#torn ? '\n' : ''}${JSON.stringify(line)}\n`;
    if (!segment || (isEntry(line) && segment.bytes >= this.keeper.segmentBytes)) {
      const header: Header = { identity: this.identity, position: this.#position, cursors: this.#cursors };
      text = `${JSON.stringify(header)}\n${text}`;
      segment = { number: (segment?.number ?? 0) + 1, bytes: 0, writtenAtMs: 0 };
    }
    const data = Buffer.from(text);
    try {
      appendFileSync(this.pathOf(segment), data, { mode: 0o600, flag: segment.bytes === 0 ? 'w' : 'a' });
    } catch (error) {
      this.#undoPartOfWrite(segment);
      if (this.keeper.makeRoom(this)) return this.#write(line);
      this.keeper.writeFailed(error);
      this.keeper.changed(this, 0);
      return false;
    }
    if (segment.bytes === 0) this.segments.push(segment);
    segment.bytes += data.length;
    segment.writtenAtMs = wallTimeMs(this.keeper.clock);
    this.#torn = false;
    this.keeper.changed(this, data.length);
    return true;
  }

  #undoPartOfWrite(segment: Segment): void {
    try {
      if (segment.bytes === 0) rmSync(this.pathOf(segment), { force: true });
      else truncateSync(this.pathOf(segment), segment.bytes);
    } catch {
      this.#torn = true;
    }
  }
}
