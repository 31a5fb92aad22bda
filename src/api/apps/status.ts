import * as z from 'zod';
import { run } from './runs.js';

const time = z.iso.datetime();

const crash = z.object({
  service: z.string(),
  index: z.int(),
  cellId: z.string(),
  time,
  reason: z.string(),
  exitCode: z.int().optional(),
  lastLines: z.array(z.string()),
});
export type Crash = z.infer<typeof crash>;

const revision = z.object({
  number: z.int(),
  createdAt: time,
  /** `replaced` was live once. `superseded` never was: a later apply came while it was deploying. */
  state: z.enum(['deploying', 'live', 'replaced', 'superseded', 'failed']),
  /** What made it fail. */
  crash: crash.optional(),
});
export type RevisionStatus = z.infer<typeof revision>;

const instance = z.object({
  index: z.int(),
  revision: z.int(),
  /** `unreachable` was running on a cell that has no link to the server now. */
  state: z.enum(['waiting', 'starting', 'running', 'crashed', 'stopping', 'unreachable']),
  since: time,
  crashes: z.int(),
  cellId: z.string().optional(),
  /** `HOST:PORT`, for a running instance of a service with a port. */
  address: z.string().optional(),
});
export type InstanceStatus = z.infer<typeof instance>;

/** The counts from `desired` to `crashed` are of the service's newest revision. */
const service = z.object({
  name: z.string(),
  /** The app's revision that last changed this service. */
  revision: z.int(),
  processGuid: z.string(),
  desired: z.int(),
  healthy: z.int(),
  starting: z.int(),
  waiting: z.int(),
  crashed: z.int(),
  /** Healthy instances of the revision that is being replaced. */
  previous: z.int(),
  stopping: z.int(),
  /** Where a browser finds its HTTP routes. */
  urls: z.array(z.string()),
  placementError: z.string().optional(),
  lastCrash: crash.optional(),
  /** As many as were asked for. */
  instances: z.array(instance),
});
export type ServiceStatus = z.infer<typeof service>;

export const appStatus = z.object({
  name: z.string(),
  /** `degraded` lacks instances. `failed` has no live revision, since its first deploy failed. */
  state: z.enum(['healthy', 'deploying', 'degraded', 'failed', 'removing']),
  /** The live one. */
  revision: z.int().optional(),
  /** Those that are kept, the oldest first. */
  revisions: z.array(revision),
  services: z.array(service),
  jobs: z.array(z.object({ name: z.string(), lastRun: run.optional() })),
});
export type AppStatus = z.infer<typeof appStatus>;
