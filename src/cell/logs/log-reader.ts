import type { LogOutput } from '../../api/logs.js';
import type { ContainerLog } from './container-log.js';
import { type Entry, isEntry, parseLine, readLines } from './segment.js';
import type { LogPlace } from './tail.js';

const READ_BYTES = 16 * 1024;
const GAP_NOTICE = 'Some output is lost: it was written faster than it was read\n';

/** Reads one container's log forwards, holding little of it at a time. */
export class LogReader {
  readonly #place: LogPlace;
  #entries: Entry[] = [];
  #missedSome = false;

  constructor(
    readonly log: ContainerLog,
    start: LogPlace,
    private readonly afterPosition: number,
  ) {
    this.#place = { ...start };
    log.readers.set(this, start.segment);
  }

  /** The next entry that begins before `limit`, or undefined if there is none for now. */
  next(limit?: LogPlace): LogOutput | undefined {
    while (this.#entries.length === 0) if (!this.#readMore(limit)) return undefined;
    const { position, timeMs, source, stream, data } = this.#entries.shift()!;
    const { id, logGuid, subject } = this.log.identity;
    const index = subject.kind === 'instance' ? subject.index : undefined;
    return { kind: 'output', containerId: id, position, timeMs, logGuid, index, source, stream, data };
  }

  close(): void {
    this.log.readers.delete(this);
  }

  #readMore(limit: LogPlace | undefined): boolean {
    const place = this.#place;
    const segment = this.log.segments.find(({ number }) => number >= place.segment);
    if (!segment) return false;
    if (segment.number > place.segment) {
      this.#moveTo(segment.number);
      this.#missedSome = true;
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
    this.log.readers.set(this, segment);
  }

  #take(entries: Entry[]): void {
    const [first] = entries;
    if (!first) return;
    if (this.#place.skipBytes > 0) {
      first.data = Buffer.from(first.data, 'base64').toString('base64', this.#place.skipBytes);
    }
    // The notice takes the position of the last entry that was lost.
    if (this.#missedSome)
      entries.unshift({ ...first, position: first.position - 1, stream: 'system', data: btoa(GAP_NOTICE) });
    [this.#place.skipBytes, this.#missedSome] = [0, false];
    this.#entries = entries.filter(({ position, data }) => position > this.afterPosition && data !== '');
  }
}
