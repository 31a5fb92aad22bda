// How long each deploy has gone without progress. Only time in which a server watched it counts, and that is stored
// now and then, so a restart neither starts the deadline again nor charges the deploy for the downtime.
import * as z from 'zod';
import { accept, type Decision } from '../../decision.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { MILLISECOND_NS, msOf } from '../../time.js';
import type { App } from '../records.js';

const stall = z.object({ revision: z.int(), progress: z.int(), waitedMs: z.int() });
type Stall = Readonly<z.infer<typeof stall>>;

/** By app. */
const stalls = new Table<Stall>('app-stall', stall);

const STORED_PER_DEADLINE = 60;
const LEAST_INTERVAL_MS = 1000;
/** A longer gap between two looks is a jump of the clock, or a machine that slept. */
const LONGEST_GAP_MS = 60 * 60_000;

export interface StallOutlook {
  readonly isOverdue: boolean;
  /** To be made before it is asked again. */
  readonly decision?: Decision;
  readonly wakeAtNs: bigint;
}

export class Stalls {
  readonly #seen = new Map<string, Stall & { readonly atNs: bigint }>();

  /** For an app whose deploy is over, or need not be getting on just now. */
  clear(state: State, app: string): Decision | undefined {
    this.#seen.delete(app);
    return stalls.get(state, app) && accept([stalls.put(state, app, undefined)]);
  }

  look(state: State, { name, revisions }: App, progress: number, limitMs: number, nowNs: bigint): StallOutlook {
    const revision = revisions.at(-1)!.number;
    const stored = stalls.get(state, name);
    const last = this.#seen.get(name) ?? (stored && { ...stored, atNs: nowNs });
    const gapMs = msOf(nowNs - (last?.atNs ?? nowNs));
    const isCounted = gapMs >= 0 && gapMs <= LONGEST_GAP_MS;
    const now =
      last?.revision === revision && last.progress >= progress
        ? { revision, progress: last.progress, waitedMs: last.waitedMs + (isCounted ? gapMs : 0) }
        : { revision, progress, waitedMs: 0 };
    // The part of a millisecond that was not counted is left for the next look.
    this.#seen.set(name, { ...now, atNs: last && isCounted ? last.atNs + BigInt(gapMs) * MILLISECOND_NS : nowNs });

    const intervalMs = Math.min(
      Math.max(LEAST_INTERVAL_MS, Math.floor(limitMs / STORED_PER_DEADLINE)),
      LONGEST_GAP_MS / 2,
    );
    const isStale = stored && (stored.revision !== revision || stored.progress !== now.progress);
    const isDue = isStale || now.waitedMs - (stored?.waitedMs ?? 0) >= intervalMs;
    return {
      isOverdue: now.waitedMs >= limitMs,
      decision: isDue ? accept([stalls.put(state, name, now)]) : undefined,
      wakeAtNs: nowNs + BigInt(Math.max(1, Math.min(intervalMs, limitMs - now.waitedMs))) * MILLISECOND_NS,
    };
  }
}
