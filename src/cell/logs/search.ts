import { lineMatcher, LONGEST_LINE, writerOf } from '../../api/log-text.js';
import type { LogOutput } from '../../api/logs.js';

const NEWLINE = 0x0a;

/** Picks the lines that hold a text out of one container's entries, which may end inside a line. */
export class LineSearch {
  found = 0;
  readonly #matches: ReturnType<typeof lineMatcher>;
  /** By stream: the start of a line, and the entry that it last came with. */
  readonly #unfinished = new Map<string, { bytes: Buffer; entry: LogOutput }>();

  /** It leaves out the first `skipped` that it finds. */
  constructor(
    text: string,
    private readonly skipped = 0,
  ) {
    this.#matches = lineMatcher(text);
  }

  /** The entry with only the wanted lines that end in it, if there are any. */
  take(entry: LogOutput): LogOutput | undefined {
    const earlier = this.#unfinished.get(entry.stream)?.bytes ?? Buffer.alloc(0);
    const bytes = Buffer.concat([earlier, Buffer.from(entry.data, 'base64')]);
    const lines: Buffer[] = [];
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start) + 1) > 0; start = end) lines.push(bytes.subarray(start, end));
    const isTooLong = bytes.length - start > LONGEST_LINE;
    if (isTooLong) lines.push(Buffer.concat([bytes.subarray(start), Buffer.of(NEWLINE)]));
    this.#unfinished.set(entry.stream, { bytes: bytes.subarray(isTooLong ? bytes.length : start), entry });
    return this.#wanted(entry, lines);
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
      this.#matches(writer, line.toString().replace(/\n$/, '')) && ++this.found > this.skipped;
    const wanted = lines.filter(isWanted);
    return wanted.length > 0 ? { ...entry, data: Buffer.concat(wanted).toString('base64') } : undefined;
  }
}
