import * as z from 'zod';
import { endpoint } from '../endpoint.js';
import { ofApp } from '../scope.js';

/** Part of the link: routers and servers of different releases count by the same bounds. */
export const LATENCY_BOUNDS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10] as const;
export const TRAFFIC_REPORT_MS = 2000;

/** The requests for one LRP since a router's last report. */
export const trafficCounts = z.object({
  guid: z.string(),
  /** Those with a status of 500 or more. */
  errors: z.int().min(0),
  /** All of them by latency, up to each bound and then beyond the last. Not cumulative. */
  latencies: z.array(z.int().min(0)).length(LATENCY_BOUNDS_SECONDS.length + 1),
});
export type TrafficCounts = z.infer<typeof trafficCounts>;

const serviceTraffic = z.object({
  service: z.string(),
  requests: z.int(),
  errors: z.int().describe('The requests that got a status of 500 or more.'),
  requestsPerSecond: z.number(),
  medianMs: z.number().describe("From a request's head to its response's, estimated from a histogram."),
  p99Ms: z.number(),
});
export type ServiceTraffic = z.infer<typeof serviceTraffic>;

export const getTraffic = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/traffic',
  summary: "The HTTP requests of the last minute, over all routers, for each of an app's services that had any.",
  roles: ['reader'],
  scope: ofApp,
  input: z.object({ app: z.string().min(1).max(255) }),
  output: z.object({ services: z.array(serviceTraffic) }),
});
