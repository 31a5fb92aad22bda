import { type LineMatcher, LONGEST_LINE, writerOf } from './log-text.js';
import { CONTEXT_BYTES, type LogOutput } from './logs.js';

const NEWLINE = 0x0a;

/** Picks the lines that hold a text out of one container's entries, which may end inside a line. */
export class LineSearch {
  found = 0;
  /** By stream: the start of a line, and the entry that it last came with. */
  readonly #unfinished = new Map<string, { bytes: Buffer; entry: LogOutput }>();

  /** It leaves out the first `skipped` that it finds. */
  constructor(
    private readonly matches: LineMatcher,
    private readonly skipped = 0,
  ) {}

  /** The entry with only the wanted lines that end in it, if there are any. */
  take(entry: LogOutput): LogOutput | undefined {
    const unfinished = this.#unfinished.get(entry.stream);
    const earlier = unfinished?.bytes ?? Buffer.alloc(0);
    const bytes = Buffer.concat([earlier, Buffer.from(entry.data, 'base64')]);
    const lines: Buffer[] = [];
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start) + 1) > 0; start = end) lines.push(bytes.subarray(start, end));
    const isTooLong = bytes.length - start > LONGEST_LINE;
    if (isTooLong) lines.push(Buffer.concat([bytes.subarray(start), Buffer.of(NEWLINE)]));
    const before = unfinished ? unfinished.entry.before : entry.before;
    const next =
      lines.length === 0
        ? before
        : isTooLong && before !== undefined
          ? bytes.subarray(-CONTEXT_BYTES).toString('base64')
          : before && '';
    this.#unfinished.set(entry.stream, {
      bytes: bytes.subarray(isTooLong ? bytes.length : start),
      entry: { ...entry, before: next },
    });
    return this.#wanted({ ...entry, before }, lines);
  }

  /** After the last entry: a wanted line that has no end yet, for as long as there is one. */
  takeUnfinished(): LogOutput | undefined {
    for (const [stream, { bytes, entry }] of this.#unfinished) {
      this.#unfinished.delete(stream);
      const wanted = bytes.length > 0 && this.#wanted(entry, [bytes]);
      if (wanted) return wanted;
    }
    return undefined;
  }

  #wanted(entry: LogOutput, lines: readonly Buffer[]): LogOutput | undefined {
    const writer = writerOf(entry);
    const isWanted = (line: Buffer): boolean =>
      this.matches(writer, line.toString().replace(/\n$/, '')) && ++this.found > this.skipped;
    const wanted = lines.filter(isWanted);
    const before = wanted[0] === lines[0] ? entry.before : entry.before && '';
    return wanted.length > 0 ? { ...entry, before, data: Buffer.concat(wanted).toString('base64') } : undefined;
  }
}
