import type { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LineSearch } from '../../api/log-search.js';
import { grepMatcher, lineMatcher } from '../../api/log-text.js';
import type { LogEntry, LogOutput, LogRequest } from '../../api/logs.js';
import { deferred } from '../waiting.js';
import type { ContainerLog } from './container-log.js';
import { LogReader } from './log-reader.js';
import type { LogStore } from './log-store.js';
import { endOf, type LogPlace, startOf, startOfTail } from './tail.js';

const BATCH_CHARACTERS = 64 * 1024;
const TURN_MS = 10;
/** After a restart of the cell, a file's time comes from the file system, which may round it down. */
const FILE_TIME_SLACK_MS = 2000;

/** Gives the next entry of what a container had written when the request came. */
type Backlog = () => LogOutput | undefined | Promise<LogOutput | undefined>;

function matches({ identity: { logGuid, subject } }: ContainerLog, request: LogRequest): boolean {
  const wanted = request.logGuid;
  if (wanted !== undefined && logGuid !== wanted && !logGuid.startsWith(`${wanted}/`)) return false;
  if (subject.kind === 'task') {
    return request.processGuid === undefined && (request.taskGuid ?? subject.taskGuid) === subject.taskGuid;
  }
  return request.taskGuid === undefined && (request.processGuid ?? subject.processGuid) === subject.processGuid;
}

/** Answers a request for logs, no faster than the stream is read. */
export async function serveLogs(store: LogStore, request: LogRequest, stream: Duplex): Promise<void> {
  const session = new Session(request, stream);
  const changed = (log: ContainerLog): void => (matches(log, request) ? session.changed(log) : undefined);
  if (request.follow) store.listeners.add(changed);
  try {
    const logs = store.all().filter((log) => matches(log, request));
    if (request.attached && !request.follow && logs.length === 0) throw new Error("the run's log is gone");
    await session.sendBacklog(logs);
    if (request.follow) await session.follow();
    await session.flush();
    stream.end();
  } finally {
    store.listeners.delete(changed);
    session.close();
  }
}

class Session {
  readonly #readers = new Map<ContainerLog, LogReader>();
  readonly #unread = new Set<ContainerLog>();
  #batch = '';
  #wake = deferred();
  #turnBeganMs = performance.now();

  constructor(
    private readonly request: LogRequest,
    private readonly stream: Duplex,
  ) {
    const wake = (): void => this.#wake.resolve();
    stream.on('drain', wake).on('close', wake).resume();
  }

  changed(log: ContainerLog): void {
    if (!this.#readers.has(log)) this.#addReader(log, startOf(log));
    this.#unread.add(log);
    this.#wake.resolve();
  }

  /** Merges what is already written by its time. */
  async sendBacklog(logs: ContainerLog[]): Promise<void> {
    const heads: { entry: LogOutput; next: Backlog }[] = [];
    // The latest stands first, so that the earliest can be popped.
    const advance = async (next: Backlog): Promise<void> => {
      const entry = await next();
      if (!entry || entry.timeMs > (this.request.untilMs ?? Infinity)) return;
      const at = heads.findLastIndex((head) => head.entry.timeMs >= entry.timeMs) + 1;
      heads.splice(at, 0, { entry, next });
    };
    for (const log of logs) {
      await advance(await this.#backlogOf(log));
      this.#unread.add(log);
      await this.#breathe();
    }
    for (let head = heads.pop(); head; head = heads.pop()) {
      await this.#send(head.entry);
      await advance(head.next);
    }
    if ((this.request.grep ?? this.request.search) !== undefined)
      for (const reader of this.#readers.values()) reader.tellContextAgain();
    await this.#send({ kind: 'caught-up' });
  }

  async follow(): Promise<void> {
    for (let isOver = false; ;) {
      for (const log of this.#unread) {
        this.#unread.delete(log);
        const reader = this.#readers.get(log)!;
        const entry = reader.next();
        if (entry) {
          // To the back of the queue, so that a flood from one container holds up no other.
          this.#unread.add(log);
          await this.#send(entry);
        } else if (log.ended) {
          isOver ||= log.ended.forGood && this.request.taskGuid !== undefined;
          reader.close();
          this.#readers.delete(log);
        }
      }
      if (isOver) return;
      await this.flush();
      while (this.#unread.size === 0) await this.#sleep();
    }
  }

  async flush(): Promise<void> {
    if (this.#batch !== '') this.stream.write(this.#batch);
    this.#batch = '';
    while (this.stream.writableNeedDrain) await this.#sleep();
    this.#checkOpen();
  }

  close(): void {
    for (const reader of this.#readers.values()) reader.close();
  }

  async #backlogOf(log: ContainerLog): Promise<Backlog> {
    const [{ tail, grep, search: text }, limit] = [this.request, endOf(log)];
    const search = grep !== undefined ? grepMatcher(grep) : text === undefined ? undefined : lineMatcher(text);
    if (search === undefined) {
      const reader = this.#addReader(log, tail === undefined ? startOf(log) : startOfTail(log, tail));
      return () => reader.next(limit);
    }
    // A first pass counts what matches, so that the last of it can be sent without being held.
    const counting = new LineSearch(search);
    if (tail !== undefined) for (const next = this.#searching(log, limit, counting); await next(););
    return this.#searching(log, limit, new LineSearch(search, counting.found - (tail ?? 0)));
  }

  #searching(log: ContainerLog, limit: LogPlace, search: LineSearch): Backlog {
    const reader = this.#addReader(log, startOf(log));
    return async () => {
      for (let entry; (entry = reader.next(limit)); await this.#breathe()) {
        const found = search.take(entry);
        if (found) return found;
      }
      return search.takeUnfinished();
    };
  }

  #addReader(log: ContainerLog, start: LogPlace): LogReader {
    this.#readers.get(log)?.close();
    const { after = {}, tail, attached = false, fromMs, context } = this.request;
    const afterPosition = Object.hasOwn(after, log.identity.id) ? after[log.identity.id]! : 0;
    const resumes = tail === undefined && (attached || afterPosition > 0);
    // Start one segment before `fromMs`, since the first wanted line may have begun there.
    const early =
      log.segments.filter(({ writtenAtMs }) => writtenAtMs < (fromMs ?? 0) - FILE_TIME_SLACK_MS).at(-1)?.number ?? 0;
    const place = early > start.segment ? { segment: early, offset: 0, skipBytes: 0 } : start;
    const reader = new LogReader(log, { start: place, afterPosition, resumes, attached, fromMs, context });
    this.#readers.set(log, reader);
    return reader;
  }

  async #send(entry: LogEntry): Promise<void> {
    this.#batch += `${JSON.stringify(entry)}\n`;
    if (this.#batch.length >= BATCH_CHARACTERS) await this.flush();
    await this.#breathe();
  }

  async #breathe(): Promise<void> {
    if (performance.now() - this.#turnBeganMs < TURN_MS) return;
    await nextTurn();
    this.#turnBeganMs = performance.now();
    this.#checkOpen();
  }

  async #sleep(): Promise<void> {
    this.#checkOpen();
    this.#wake = deferred();
    await this.#wake.promise;
  }

  #checkOpen(): void {
    if (this.stream.destroyed) throw new Error('the reader has gone');
  }
}
