export const LATENCY_BOUNDS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10] as const;

/** Plain counters, which cost a request next to nothing and which a metrics page can read when it is scraped. */
export class RouterStats {
  /** By status. 499 stands for a client that left before its response began. */
  readonly requests = new Map<number, number>();
  /** From a request's head to its response's, up to each bound and then beyond the last. Not cumulative. */
  readonly latencyCounts: number[] = Array.from({ length: LATENCY_BOUNDS_SECONDS.length + 1 }, () => 0);
  latencySumSeconds = 0;
  /** Attempts beyond the first. */
  retries = 0;
  tcpConnections = 0;
  openConnections = 0;
  /** Connections closed to make room for others. */
  evictions = 0;

  countRequest(status: number, latencyMs: number): void {
    const seconds = latencyMs / 1000;
    let bucket = 0;
    while (seconds > (LATENCY_BOUNDS_SECONDS[bucket] ?? Infinity)) bucket++;
    this.requests.set(status, (this.requests.get(status) ?? 0) + 1);
    this.latencyCounts[bucket]!++;
    this.latencySumSeconds += seconds;
  }
}
