import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type CancelTimer, type Clock, every, wallTimeMs } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { ContainerLog, type LogKeeper, type Segment } from './container-log.js';
import { Pace } from './pace.js';
import { type LogIdentity, parseLine, readBytes, readLines } from './segment.js';

const MIB = 2 ** 20;
const AGEING_MS = 10 * 60_000;
const END_MARK_BYTES = 32;

export const DEFAULT_LIMITS = {
  segmentBytes: MIB,
  containerBytes: 16 * MIB,
  /** While a reader has yet to get the oldest of it. */
  unreadContainerBytes: 256 * MIB,
  totalBytes: 1024 * MIB,
  deadContainers: 2000,
  ageMs: 7 * 24 * 3_600_000,
};
export type LogLimits = typeof DEFAULT_LIMITS;

/** The logs of all containers, living and dead, within limits. */
export class LogStore {
  /** Told of a log that is new, has grown or has ended. */
  readonly listeners = new Set<(log: ContainerLog) => void>();
  readonly #logs = new Map<string, ContainerLog>();
  /** In order of death. */
  readonly #dead = new Set<ContainerLog>();
  readonly #keys = new WeakMap<ContainerLog, string>();
  readonly #limits: LogLimits;
  readonly #keeper: LogKeeper;
  readonly #stopAgeing: CancelTimer;
  #bytes = 0;

  constructor(
    private readonly folder: string,
    { clock, logger, limits }: { clock: Clock; logger: Logger; limits?: Partial<LogLimits> },
  ) {
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    let warnedAtMs = -Infinity;
    this.#keeper = {
      clock,
      segmentBytes: this.#limits.segmentBytes,
      changed: (log, bytes) => this.#changed(log, bytes),
      makeRoom: (log) => this.#dropWhatCallerHas(log),
      writeFailed(error) {
        if (clock.monotonicMs() - warnedAtMs < 60_000) return;
        warnedAtMs = clock.monotonicMs();
        logger.warn({}, `output is being lost or held up, because ${folder} cannot be written: ${causeOf(error)}`);
      },
    };
    this.#load();
    this.#dropOld();
    this.#stopAgeing = every(clock, AGEING_MS, () => this.#dropOld());
  }

  all(): ContainerLog[] {
    return [...this.#logs.values()];
  }

  find(key: string): ContainerLog | undefined {
    return this.#logs.get(key);
  }

  /** For writing. It goes on from what is there. */
  open(key: string, identity: LogIdentity, attached = false): ContainerLog {
    const log = this.#logs.get(key) ?? this.#add(key, new ContainerLog(join(this.folder, key), identity, this.#keeper));
    this.#dead.delete(log);
    log.resume();
    if (attached) log.pace ??= new Pace(this.#keeper.clock);
    // So that a caller who already follows it is known to be there.
    if (attached) this.#changed(log, 0);
    return log;
  }

  /** Ends the logs whose container is gone. */
  endAllBut(keys: ReadonlySet<string>): void {
    for (const [key, log] of this.#logs) if (!keys.has(key)) log.end(false);
  }

  close(): void {
    this.#stopAgeing();
    for (const log of this.#logs.values()) log.close();
  }

  #add(key: string, log: ContainerLog): ContainerLog {
    this.#logs.set(key, log);
    this.#keys.set(log, key);
    this.#bytes += log.bytes;
    if (log.ended) this.#dead.add(log);
    return log;
  }

  #load(): void {
    const found = new Map<string, Segment[]>();
    for (const file of readdirSync(this.folder)) {
      const [key = '', number] = file.split('.');
      const { size, mtimeMs } = statSync(join(this.folder, file));
      found.set(key, [...(found.get(key) ?? []), { number: Number(number), bytes: size, writtenAtMs: mtimeMs }]);
    }
    for (const segments of found.values()) segments.sort((a, b) => a.number - b.number);
    const oldestFirst = [...found].sort(([, a], [, b]) => a.at(-1)!.writtenAtMs - b.at(-1)!.writtenAtMs);
    for (const [key, segments] of oldestFirst) this.#loadOne(key, segments);
  }

  #loadOne(key: string, segments: Segment[]): void {
    const prefix = join(this.folder, key);
    for (let last = segments.at(-1); last; segments.pop(), last = segments.at(-1)) {
      const path = `${prefix}.${last.number}`;
      const header = parseLine(readLines(path, 0, 1024).lines[0] ?? '');
      if (header && 'identity' in header) {
        const end = readBytes(path, Math.max(0, last.bytes - END_MARK_BYTES), END_MARK_BYTES).toString();
        const mark = parseLine(end.split('\n').at(-2) ?? '');
        const ended = mark && 'forGood' in mark ? mark : undefined;
        return void this.#add(key, new ContainerLog(prefix, header.identity, this.#keeper, segments, ended));
      }
      rmSync(path, { force: true });
    }
  }

  #changed(log: ContainerLog, bytes: number): void {
    const { containerBytes, unreadContainerBytes, totalBytes, deadContainers } = this.#limits;
    this.#bytes += bytes;
    if (log.ended) this.#dead.add(log);
    for (const listener of this.listeners) listener(log);

    while (log.segments.length > 1) {
      const unread = [...log.readers.values()].some((number) => number <= log.segments[0]!.number);
      if (log.bytes <= (unread ? unreadContainerBytes : containerBytes)) break;
      this.#bytes -= log.dropOldestSegment();
    }
    for (const dead of this.#dead) {
      if (this.#dead.size <= deadContainers) break;
      if (!dead.isAwaited) this.#drop(dead);
    }
    while (this.#bytes > totalBytes && this.#dropOldest());
  }

  /** A living container keeps the segment that it is writing, and an attached run all that its caller may ask for. */
  #canShrink(log: ContainerLog): boolean {
    return !log.isAwaited && log.segments.length > (log.ended ? 0 : 1);
  }

  #shrink(log: ContainerLog): void {
    this.#bytes -= log.dropOldestSegment();
    if (log.segments.length === 0) this.#drop(log);
  }

  #dropOldest(): boolean {
    const candidates = this.all().filter((log) => this.#canShrink(log));
    if (candidates.length === 0) return false;
    this.#shrink(candidates.reduce((a, b) => (a.segments[0]!.writtenAtMs <= b.segments[0]!.writtenAtMs ? a : b)));
    return true;
  }

  /** Drops a segment that `skep run` has read. On a full disk, the run could otherwise wait for ever on its own log. */
  #dropWhatCallerHas(log: ContainerLog): boolean {
    const [oldest, next] = log.segments;
    if (!oldest || !next || !log.pace?.hasPassed(oldest.number)) return false;
    this.#shrink(log);
    return true;
  }

  #dropOld(): void {
    const limitMs = wallTimeMs(this.#keeper.clock) - this.#limits.ageMs;
    for (const log of this.all())
      while (this.#canShrink(log) && log.segments[0]!.writtenAtMs < limitMs) this.#shrink(log);
  }

  #drop(log: ContainerLog): void {
    while (log.segments.length > 0) this.#bytes -= log.dropOldestSegment();
    this.#logs.delete(this.#keys.get(log)!);
    this.#dead.delete(log);
  }
}
