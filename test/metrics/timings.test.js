import { EventEmitter } from 'node:events';
import { expect, test } from 'vitest';
import { followResources, listResources } from '../../src/api/resources.js';
import { systemClock } from '../../src/platform/clock.js';
import { eventRoutes } from '../../src/server/bbs/events/routes.js';
import { serve, serveLines } from '../../src/server/http/endpoints.js';
import { Timings } from '../../src/server/metrics/timings.js';

test('streams are counted as requests, and left out of the durations', () => {
  const timings = new Timings(systemClock);
  const routes = [serve(listResources), serveLines(followResources), ...eventRoutes({ listen() {} })];
  for (const route of routes) {
    const response = new EventEmitter();
    timings.ofRoute({ ...route, handle() {} }).handle({ response });
    response.emit('close');
  }
  const text = timings.metrics().join('');
  const routesOf = (metric) => [...text.matchAll(RegExp(`${metric}{.*route="(.*?)"`, 'g'))].map(([, path]) => path);
  expect(routesOf('requests_total')).toEqual(routes.map(({ path }) => path));
  expect(routesOf('request_duration_seconds_count')).toEqual([listResources.path]);
});
