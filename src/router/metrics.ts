import { LATENCY_BOUNDS_SECONDS } from '../api/routing/traffic.js';
import { counter, gauge, histogram, labelled } from '../platform/metrics/exposition.js';
import type { RouterStats } from './stats.js';

export function routerMetrics(stats: RouterStats): string[] {
  const latency = { bounds: LATENCY_BOUNDS_SECONDS, counts: stats.latencyCounts, sum: stats.latencySumSeconds };
  const requests = labelled('status', Object.fromEntries(stats.requests));
  return [
    counter('router_requests_total', 'HTTP requests by status. 499 is a client that left first.', requests),
    histogram('router_request_duration_seconds', "From a request's head to its response's.", latency),
    counter('router_retries_total', 'Attempts to reach an instance beyond the first.', stats.retries),
    counter('router_tcp_connections_total', 'Connections to TCP routes and private ports.', stats.tcpConnections),
    gauge('router_open_connections', 'Connections of clients.', stats.openConnections),
    counter('router_evictions_total', 'Connections closed to make room for others.', stats.evictions),
    counter(
      'router_access_log_dropped_total',
      'Lines that the access log could not take in time.',
      stats.droppedLogLines,
    ),
  ];
}
