import { LATENCY_BOUNDS_SECONDS, type ServiceTraffic, type TrafficCounts } from '../../api/routing/traffic.js';
import { ownerOf } from '../../core/apps/process-guids.js';
import type { Clock } from '../../platform/clock.js';

const SLOT_MS = 5000;
const SLOTS = 12;
/** Of apps in one slot. */
const MAX_APPS = 100_000;

type Tally = Omit<TrafficCounts, 'guid'>;

function add(tallies: Map<string, Tally>, service: string, { errors, latencies }: Tally): void {
  const before = tallies.get(service);
  tallies.set(service, {
    errors: errors + (before?.errors ?? 0),
    latencies: latencies.map((count, bucket) => count + (before?.latencies[bucket] ?? 0)),
  });
}

/** Requests are taken to spread evenly within a bucket. Those beyond the last bound count as at it. */
function latencyMsAt(rank: number, latencies: readonly number[]): number {
  let [lower, passed] = [0, 0];
  for (const [bucket, upper] of LATENCY_BOUNDS_SECONDS.entries()) {
    const count = latencies[bucket]!;
    if (count > 0 && passed + count >= rank) return 1000 * (lower + ((upper - lower) * (rank - passed)) / count);
    [lower, passed] = [upper, passed + count];
  }
  return 1000 * lower;
}

/** What the routers have reported in the last minute. It is in no store, so a failover starts it anew. */
export class Traffic {
  /** By number, then by app, then by service. */
  readonly #slots = new Map<number, Map<string, Map<string, Tally>>>();
  #sinceMs: number;

  constructor(private readonly clock: Clock) {
    this.#sinceMs = clock.monotonicMs();
  }

  restart(): void {
    this.#slots.clear();
    this.#sinceMs = this.clock.monotonicMs();
  }

  record(counts: readonly TrafficCounts[]): void {
    const number = this.#dropOld();
    const slot = this.#slots.get(number) ?? new Map<string, Map<string, Tally>>();
    this.#slots.set(number, slot);
    for (const tally of counts) {
      const owner = ownerOf(tally.guid);
      if (!owner || slot.size >= MAX_APPS) continue;
      if (!slot.has(owner.app)) slot.set(owner.app, new Map());
      add(slot.get(owner.app)!, owner.name, tally);
    }
  }

  of(app: string): ServiceTraffic[] {
    const fromMs = Math.max(this.#sinceMs, (this.#dropOld() - SLOTS) * SLOT_MS);
    const seconds = Math.max(1, (this.clock.monotonicMs() - fromMs) / 1000);
    const tallies = new Map<string, Tally>();
    for (const slot of this.#slots.values())
      for (const [service, tally] of slot.get(app) ?? []) add(tallies, service, tally);
    const services = [...tallies].map(([service, { errors, latencies }]) => {
      const requests = latencies.reduce((sum, count) => sum + count);
      const [medianMs, p99Ms] = [latencyMsAt(0.5 * requests, latencies), latencyMsAt(0.99 * requests, latencies)];
      return { service, requests, errors, requestsPerSecond: requests / seconds, medianMs, p99Ms };
    });
    return services.sort((a, b) => a.service.localeCompare(b.service));
  }

  /** Gives the number of the current slot. */
  #dropOld(): number {
    const current = Math.floor(this.clock.monotonicMs() / SLOT_MS);
    for (const number of this.#slots.keys()) if (number < current - SLOTS) this.#slots.delete(number);
    return current;
  }
}
