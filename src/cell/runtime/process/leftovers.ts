import { randomInt } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock } from '../../../platform/clock.js';
import { peek } from '../../../platform/files.js';
import { type ProcessStat, statOf } from '../shim/proc.js';

/** Short enough that a pid cannot have been given out again. */
const REMEMBER_MS = 1000;
const READS_PER_TURN = 250;

export function newMark(): string {
  return String(2 ** 48 + randomInt(2 ** 47));
}

function markOf(pid: number): string | undefined {
  return /^Max file locks +(\d+)/m.exec(peek(`/proc/${pid}/limits`))?.[1];
}

/**
 * Finds the processes of a sandbox by its mark: a random number set as their soft limit on file locks. Linux ignores
 * that limit, every descendant inherits it whatever session, parent or environment it takes, and anyone can read it.
 */
export class Leftovers {
  #marks = new Map<number, string | undefined>();
  #rememberedAtMs = -Infinity;
  #nextScan: Promise<Map<number, string | undefined>> | undefined;
  #lastScan: Promise<unknown> = Promise.resolve();

  constructor(private readonly clock: Clock) {}

  /** `vanished` counts those that ended during the search. They may have forked first, so it takes another look. */
  async find(mark: string): Promise<{ live: ProcessStat[]; vanished: number }> {
    const marks = await (this.#nextScan ??= this.#scheduleScan());
    const live: ProcessStat[] = [];
    let vanished = 0;
    for (const [pid, seen] of marks) {
      if (seen !== mark) continue;
      const stat = statOf(pid);
      if (stat && !stat.zombie && markOf(pid) === mark) {
        live.push(stat);
      } else {
        marks.set(pid, undefined);
        vanished++;
      }
    }
    return { live, vanished };
  }

  // All who ask before a scan begins share it.
  #scheduleScan(): Promise<Map<number, string | undefined>> {
    const scan = this.#lastScan.then(async () => {
      await nextTurn();
      this.#nextScan = undefined;
      return this.#scan();
    });
    this.#lastScan = scan.catch(() => {});
    return scan;
  }

  async #scan(): Promise<Map<number, string | undefined>> {
    if (this.clock.monotonicMs() - this.#rememberedAtMs > REMEMBER_MS) {
      this.#marks = new Map();
      this.#rememberedAtMs = this.clock.monotonicMs();
    }
    const marks = new Map<number, string | undefined>();
    let reads = 0;
    for (const pid of readdirSync('/proc').map(Number)) {
      if (Number.isNaN(pid)) continue;
      const known = this.#marks.has(pid);
      marks.set(pid, known ? this.#marks.get(pid) : markOf(pid));
      if (!known && ++reads % READS_PER_TURN === 0) await nextTurn();
    }
    return (this.#marks = marks);
  }
}
