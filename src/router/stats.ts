import { LATENCY_BOUNDS_SECONDS, type TrafficCounts } from '../api/routing/traffic.js';

/** Of LRPs between two reports, which may be far apart while there is no server. */
const MAX_COUNTED = 10_000;

const noLatencies = (): number[] => Array.from({ length: LATENCY_BOUNDS_SECONDS.length + 1 }, () => 0);

/** Plain counters, which cost a request next to nothing and which a metrics page can read when it is scraped. */
export class RouterStats {
  /** By status. 499 stands for a client that left before its response began. */
  readonly requests = new Map<number, number>();
  /** From a request's head to its response's, up to each bound and then beyond the last. Not cumulative. */
  readonly latencyCounts = noLatencies();
  latencySumSeconds = 0;
  /** Attempts beyond the first. */
  retries = 0;
  tcpConnections = 0;
  openConnections = 0;
  /** Connections closed to make room for others. */
  evictions = 0;
  droppedLogLines = 0;
  readonly #traffic = new Map<string, TrafficCounts>();

  countRequest(status: number, latencyMs: number, guid?: string): void {
    const seconds = latencyMs / 1000;
    let bucket = 0;
    while (seconds > (LATENCY_BOUNDS_SECONDS[bucket] ?? Infinity)) bucket++;
    this.requests.set(status, (this.requests.get(status) ?? 0) + 1);
    this.latencyCounts[bucket]!++;
    this.latencySumSeconds += seconds;
    if (guid === undefined) return;
    let counts = this.#traffic.get(guid);
    if (!counts && this.#traffic.size >= MAX_COUNTED) return;
    if (!counts) this.#traffic.set(guid, (counts = { guid, errors: 0, latencies: noLatencies() }));
    counts.latencies[bucket]!++;
    if (status >= 500) counts.errors++;
  }

  /** Each LRP's requests since this was last asked. */
  takeTraffic(): TrafficCounts[] {
    const counts = [...this.#traffic.values()];
    this.#traffic.clear();
    return counts;
  }
}
