import { once, setMaxListeners } from 'node:events';
import { addAbortSignal, PassThrough } from 'node:stream';
import { isFiltered, type LogLine, type LogQuery } from '../../api/apps/logs.js';
import { logEntry, type LogEntry, type LogOutput, type LogRequest } from '../../api/logs.js';
import { Heap } from '../../core/heap.js';
import { splitLines } from '../../platform/lines.js';
import type { CellLinks } from '../cells/cell-links.js';
import { LogFilter } from './log-filter.js';

/** A container that is forgotten may repeat its output, if its cell reconnects. */
const MAX_REMEMBERED_CONTAINERS = 200_000;

type Source = AsyncGenerator<LogLine, void>;

/** The output of several cells as one stream. No cell is read faster than the stream is. */
export class LogMerge {
  readonly #reading = new Set<string>();
  /** For each cell, the last position of each container, from which a new link resumes. */
  readonly #seen = new Map<string, Record<string, number>>();
  #remembered = 0;
  readonly #live = new PassThrough({ objectMode: true }).setMaxListeners(0);
  #following = false;
  readonly #kept = { characters: 0 };

  constructor(
    private readonly request: {
      cells: CellLinks;
      /** The cells that may have output, as of now. */
      cellIds: () => string[];
      selector: Pick<LogRequest, 'logGuid' | 'taskGuid'>;
      query: LogQuery;
      startedMs: number;
      /** The texts to mask, as of now. */
      secrets: () => readonly string[];
      signal: AbortSignal;
    },
  ) {
    setMaxListeners(0, request.signal);
    request.signal.addEventListener('abort', () => this.#live.push(null), { once: true });
  }

  async *lines(): Source {
    if (isFiltered(this.request.query)) yield { kind: 'filtered' };
    const sources = this.request.cellIds().map((cellId) => this.#read(cellId));
    yield* this.#backlog(sources);
    yield { kind: 'caught-up' };
    if (!this.request.query.follow) return;
    this.#following = true;
    for (const source of sources) void this.#pump(source);
    this.attach();
    for await (const line of this.#live.iterator({ destroyOnReturn: false }) as AsyncIterable<LogLine>) {
      yield line;
      if (line.kind === 'complete') return;
    }
  }

  /** Follows the cells that have become reachable, or relevant. */
  attach(): void {
    if (!this.#following) return;
    const linked = new Set(this.request.cells.linkedIds());
    for (const cellId of this.request.cellIds()) {
      if (linked.has(cellId) && !this.#reading.has(cellId)) void this.#pump(this.#read(cellId));
    }
  }

  /** Each cell sends what is already written in the order of time, so the earliest of their next entries goes first. */
  async *#backlog(sources: readonly Source[]): Source {
    const heads = new Heap<{ entry: LogOutput; source: Source }>(({ entry }) => entry.timeMs);
    const notices: LogLine[] = [];
    const advance = async (source: Source): Promise<void> => {
      const { value: entry } = await source.next();
      if (entry?.kind === 'output') heads.push({ entry, source });
      else if (entry?.kind === 'cell-away') notices.push(entry);
    };
    await Promise.all(sources.map(advance));
    for (let head = heads.pop(); head; head = heads.pop()) {
      yield head.entry;
      await advance(head.source);
    }
    yield* notices;
  }

  async #pump(source: Source): Promise<void> {
    const { signal } = this.request;
    for await (const line of source) {
      if (signal.aborted) return;
      if (line.kind !== 'caught-up' && !this.#live.write(line))
        await once(this.#live, 'drain', { signal }).catch(() => {});
    }
  }

  async *#read(cellId: string): Source {
    const { cells, selector, query, startedMs, secrets, signal } = this.request;
    const { search, grep, fromMs, untilMs } = query;
    const earlier = this.#seen.get(cellId);
    const after = { ...query.after, ...earlier };
    // A tail on a second link would leave a gap, so there the time of the request cuts off what is old.
    const tail = earlier ? undefined : query.tail;
    const sinceMs = query.sinceMs ?? (earlier && query.tail !== undefined ? startedMs : 0);
    const context = secrets().length > 0;
    const cellCounts = (grep ?? untilMs) === undefined && (search === undefined || !context);
    const filter = new LogFilter({ query, tail: cellCounts ? undefined : tail, secrets, kept: this.#kept });
    try {
      const stream = cells.openStream(cellId, {
        kind: 'logs',
        ...selector,
        ...{ tail: cellCounts ? tail : undefined, search, grep, fromMs, untilMs, context },
        after,
        follow: query.follow ?? false,
        attached: query.attached,
      });
      if (!stream) return yield { kind: 'cell-away', cellId };
      this.#reading.add(cellId);
      const seen = earlier ?? {};
      this.#seen.set(cellId, seen);
      const unseen = (entries: Iterable<LogEntry>): LogEntry[] =>
        [...entries].filter((entry) => {
          if (entry.kind !== 'output') return true;
          const { timeMs, containerId, position } = entry;
          if (timeMs < (fromMs ?? 0) || (timeMs < sinceMs && !(containerId in after))) return false;
          if (containerId in seen || ++this.#remembered <= MAX_REMEMBERED_CONTAINERS) seen[containerId] = position;
          return true;
        });
      // Its cell may be back before a slow reader has got to the end of what this stream still held.
      stream.once('close', () => this.#reading.delete(cellId));
      for await (const line of splitLines(addAbortSignal(signal, stream))) {
        if (stream.errored) throw stream.errored;
        const entry = logEntry.parse(JSON.parse(line));
        yield* unseen(filter.take(entry));
      }
      yield* unseen(filter.flush());
      if (selector.taskGuid !== undefined) yield { kind: 'complete' };
    } catch {
      yield { kind: 'cell-away', cellId };
    }
  }
}
