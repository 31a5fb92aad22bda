import { gauge, METRICS_CONTENT_TYPE } from '../../platform/metrics/exposition.js';
import { processMetrics } from '../../platform/metrics/process.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { clusterMetrics } from './cluster-metrics.js';
import type { Timings } from './timings.js';

/** A standby answers too, with what it knows of itself. `more` is for parts that share the process. */
export function metricsRoute(engine: Engine, timings: Timings, more?: () => string[]): Route {
  return {
    method: 'GET',
    path: '/metrics',
    roles: ['reader'],
    scope: 'cluster',
    async handle({ response }) {
      const cluster = engine.isServing ? await engine.read(clusterMetrics) : undefined;
      const active = gauge('server_active', '1 on the server that takes calls.', cluster ? 1 : 0);
      const all = [active, ...(cluster ?? []), ...timings.metrics(), ...(more?.() ?? []), ...processMetrics()];
      response.writeHead(200, { 'Content-Type': METRICS_CONTENT_TYPE }).end(all.join(''));
    },
  };
}
