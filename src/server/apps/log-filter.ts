// What the server does to one cell's output. Only the server knows an app's secrets, so it masks them, and it then
// searches again and counts the tail itself: a line that matched only inside a secret must leave no trace.
import type { LogQuery } from '../../api/apps/logs.js';
import { MASK, Masker } from '../../api/log-masking.js';
import { LineSearch } from '../../api/log-search.js';
import { grepMatcher, lineMatcher, LONGEST_LINE } from '../../api/log-text.js';
import type { LogEntry, LogOutput } from '../../api/logs.js';

const NEWLINE = 0x0a;
const MAX_CONTAINERS = 10_000;
/** For all cells of one request. Beyond it the reader gets more lines than it asked for. */
const MAX_TAIL_CHARACTERS = 64 * 2 ** 20;

const bytesOf = ({ data }: LogOutput): Buffer => Buffer.from(data, 'base64');
const withBytes = (entry: LogOutput, bytes: Buffer): LogOutput[] =>
  bytes.length > 0 ? [{ ...entry, data: bytes.toString('base64') }] : [];

export interface FilterOptions {
  query: Pick<LogQuery, 'search' | 'grep' | 'untilMs'>;
  /** Set if the cell was not asked to count it. */
  tail?: number;
  secrets: () => readonly string[];
  kept: { characters: number };
}

interface Container {
  /** What is held back goes out with the position of this. */
  last: LogOutput;
  maskers: Map<LogOutput['stream'], Masker>;
  search?: LineSearch;
  tail: { entry: LogOutput; lines: number }[];
  tailLines: number;
}

function countLines(bytes: Buffer): number {
  let lines = 0;
  for (let at = -1; (at = bytes.indexOf(NEWLINE, at + 1)) >= 0;) lines++;
  return lines;
}

export class LogFilter {
  readonly #containers = new Map<string, Container>();
  #isLive = false;

  constructor(private readonly options: FilterOptions) {}

  *take(entry: LogEntry): Generator<LogEntry> {
    if (entry.kind === 'caught-up') {
      yield* this.flush();
      this.#isLive = true;
      return yield entry;
    }
    const { before, ...output } = entry;
    if (output.timeMs > (this.options.query.untilMs ?? Infinity)) return;
    const container = this.#containerOf(output);
    yield* this.#select(container, [...this.#mask(container, output, before)]);
  }

  /** All that is held back, in the order of time. */
  *flush(): Generator<LogOutput> {
    const held: LogOutput[] = [];
    for (const container of this.#containers.values()) {
      const rest = this.#unheld(container, this.options.query.untilMs !== undefined);
      for (const entry of this.#select(container, rest, true)) held.push(entry);
      for (const entry of this.#lastLines(container)) held.push(entry);
      if (this.options.query.grep === undefined) container.search = undefined;
    }
    yield* held.sort((a, b) => a.timeMs - b.timeMs);
  }

  #containerOf(last: LogOutput): Container {
    const known = this.#containers.get(last.containerId);
    if (known) return Object.assign(known, { last });
    if (this.#isLive && this.#containers.size >= MAX_CONTAINERS)
      this.#containers.delete(this.#containers.keys().next().value!);
    const { grep, search } = this.options.query;
    const matchers = [grep && grepMatcher(grep), !this.#isLive && search && lineMatcher(search)].filter((one) => !!one);
    // A mask matches nothing. The cell would find it only where the secret happened to hold the same letters.
    const matches = (writer: string, line: string): boolean =>
      matchers.every((one) => one(writer, this.options.secrets().length > 0 ? line.replaceAll(MASK, '\n') : line));
    const container = {
      last,
      maskers: new Map(),
      search: matchers.length > 0 ? new LineSearch(matches) : undefined,
      tail: [],
      tailLines: 0,
    };
    this.#containers.set(last.containerId, container);
    return container;
  }

  #unheld({ last, maskers }: Container, goesOn: boolean): LogOutput[] {
    return [...maskers].flatMap(([stream, masker]) => withBytes({ ...last, stream }, masker.flush(goesOn)));
  }

  *#mask(container: Container, entry: LogOutput, before: string | undefined): Generator<LogOutput> {
    const { secrets, query } = this.options;
    const { maskers } = container;
    if (secrets().length === 0) return yield entry;
    // Such a line tells of an exit or a loss, so what is held will not be finished.
    if (entry.stream === 'system') yield* this.#unheld(container, false);
    if (before !== undefined || !maskers.has(entry.stream)) {
      yield* withBytes(entry, maskers.get(entry.stream)?.flush(true) ?? Buffer.alloc(0));
      const start = before ?? (entry.position === 1 || entry.stream === 'system' ? '' : undefined);
      maskers.set(entry.stream, new Masker(secrets, start === undefined ? undefined : Buffer.from(start, 'base64')));
    }
    const [masker, bytes] = [maskers.get(entry.stream)!, bytesOf(entry)];
    // A cell's search ends a line that is too long with a newline of its own, perhaps inside a secret.
    const isSearched = !this.#isLive && (query.search ?? query.grep) !== undefined;
    const isCut =
      isSearched && bytes.at(-1) === NEWLINE && bytes.length - bytes.lastIndexOf(NEWLINE, -2) - 2 > LONGEST_LINE;
    const parts = isCut
      ? [masker.take(bytes.subarray(0, -1)), masker.flush(true), masker.take(Buffer.of(NEWLINE))]
      : [masker.take(bytes)];
    yield* withBytes(entry, Buffer.concat(parts));
  }

  *#select(container: Container, entries: LogOutput[], isEnd = false): Generator<LogOutput> {
    const { search, last } = container;
    const found = search ? entries.flatMap((entry) => search.take(entry) ?? []) : entries;
    for (let rest; isEnd && (rest = search?.takeUnfinished());) found.push({ ...rest, position: last.position });
    const { tail, kept } = this.options;
    if (tail === undefined || this.#isLive) return yield* found;
    for (const entry of found) {
      const lines = countLines(bytesOf(entry));
      container.tail.push({ entry, lines });
      container.tailLines += lines;
      kept.characters += entry.data.length;
      // One more than is needed, since the first of them may have begun in the entry before.
      for (let first; (first = container.tail[0]);) {
        const isNeeded = container.tailLines - first.lines <= tail;
        if (isNeeded && kept.characters <= MAX_TAIL_CHARACTERS) break;
        container.tail.shift();
        container.tailLines -= first.lines;
        kept.characters -= first.entry.data.length;
        if (isNeeded) yield first.entry;
      }
    }
  }

  /** An unfinished last line counts as one. */
  *#lastLines(container: Container): Generator<LogOutput> {
    const entries = container.tail.splice(0).map(({ entry }) => entry);
    if (entries.length === 0) return;
    let surplus = container.tailLines + Number(bytesOf(entries.at(-1)!).at(-1) !== NEWLINE) - this.options.tail!;
    for (const entry of entries) {
      this.options.kept.characters -= entry.data.length;
      let bytes = bytesOf(entry);
      for (; surplus > 0 && bytes.includes(NEWLINE); surplus--) bytes = bytes.subarray(bytes.indexOf(NEWLINE) + 1);
      if (surplus <= 0) yield* withBytes(entry, bytes);
    }
  }
}
