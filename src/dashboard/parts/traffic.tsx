import type { JSX } from 'preact';
import { formatLatency, formatRate, formatShare } from '../../api/format.js';
import type { ServiceTraffic } from '../../api/routing/traffic.js';

export function Traffic({ requests, errors, requestsPerSecond, medianMs, p99Ms }: ServiceTraffic): JSX.Element {
  return (
    <p class="traffic muted">
      In the last minute: <strong>{formatRate(requestsPerSecond)}</strong> requests a second,{' '}
      <strong>{formatShare(errors, requests)}</strong> errors, <strong>{formatLatency(medianMs)}</strong> at the median
      and <strong>{formatLatency(p99Ms)}</strong> at the 99th percentile.
    </p>
  );
}
