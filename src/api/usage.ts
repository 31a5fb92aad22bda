import * as z from 'zod';
import { endpoint } from './endpoint.js';
import { appNamed, ofApp } from './scope.js';

export const MAX_MEASURED_INSTANCES = 1000;

const sample = z.object({
  /** Milliseconds since 1970, by the cell's clock. */
  timeMs: z.number(),
  /** In cores, as the mean since the sample before: 0.5 is half of one. */
  cpu: z.number(),
  memoryBytes: z.number(),
});
export type UsageSample = z.infer<typeof sample>;

/** What the server opens a stream to a cell with. The cell answers with one JSON `ContainerUsage` a line. */
export const usageRequest = z.object({ kind: z.literal('usage'), ids: z.array(z.string()), history: z.boolean() });
export type UsageRequest = z.infer<typeof usageRequest>;

export const containerUsage = z.object({
  /** The instance guid. */
  id: z.string(),
  now: sample,
  /** The memory that it asked for, if any. */
  memoryLimitBytes: z.number().optional(),
  /** If asked for: a sample for every 10 s of the last 30 minutes, the oldest first. A cell's restart empties it. */
  history: z.array(sample).max(1000),
});
export type ContainerUsage = z.infer<typeof containerUsage>;

const instanceUsage = containerUsage.extend({
  processGuid: z.string(),
  index: z.int(),
  cellId: z.string(),
  /** These two are set for an app's instance. */
  service: z.string().optional(),
  revision: z.int().optional(),
});
export type InstanceUsage = z.infer<typeof instanceUsage>;

const usageQuery = z.object({
  /** Give this, with `service` for only one, or else `processGuid`. */
  app: z.string().min(1).max(255).optional(),
  service: z.string().min(1).max(255).optional(),
  processGuid: z.string().min(1).max(255).optional(),
  /** How many instances of each LRP at most. By default 20. */
  instances: z.coerce.number().int().min(1).max(MAX_MEASURED_INSTANCES).optional(),
  history: z.union([z.boolean(), z.stringbool()]).optional(),
});
export type UsageQuery = z.infer<typeof usageQuery>;

export const getUsage = endpoint({
  method: 'GET',
  path: '/api/v1/usage',
  summary: 'The CPU and memory that the instances of an app or an LRP use, as their cells measure them.',
  roles: ['reader'],
  scope: {
    subjects: ({ app, processGuid = '' }) => [app === undefined ? { kind: 'lrp', name: processGuid } : appNamed(app)],
  },
  input: usageQuery,
  output: z.object({
    instances: z.array(instanceUsage),
    /** Cells that did not answer in time, and whose instances are missing. */
    silentCells: z.array(z.string()),
  }),
});

const historyPoint = z.object({
  timeMs: z.number().describe('Of its last sample.'),
  samples: z.int().describe('How many it is the mean of. There is one each minute.'),
  cpu: z.number().optional().describe('In cores, for one instance.'),
  memoryBytes: z.number().optional().describe('For one instance.'),
  requestsPerSecond: z.number().optional(),
  errorsPerSecond: z.number().optional().describe('Requests that got a status of 500 or more.'),
  p99Ms: z.number().optional(),
});
export type HistoryPoint = z.infer<typeof historyPoint>;

export const getServiceHistory = endpoint({
  method: 'GET',
  path: '/api/v1/apps/:app/services/:service/history',
  summary: "A service's load over the last day, the oldest first. A server's restart empties it.",
  roles: ['reader'],
  scope: ofApp,
  input: z.object({ app: z.string().min(1).max(255), service: z.string().min(1).max(255) }),
  output: z.object({ points: z.array(historyPoint) }),
});
