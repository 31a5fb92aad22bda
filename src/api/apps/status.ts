import * as z from 'zod';
import { autoscale } from '../../manifest/manifest.js';
import { buildStatus } from '../builds.js';
import { certificateStatus } from '../certificates.js';
import { imageStatus } from '../images.js';
import { problem } from '../problems.js';
import { volumeOperation } from '../volumes/operations.js';
import { missed, run } from './runs.js';

const time = z.iso.datetime();

export const crash = z.object({
  service: z.string(),
  index: z.int(),
  cellId: z.string(),
  time,
  reason: z.string(),
  exitCode: z.int().optional(),
  lastLines: z.array(z.string()),
});
export type Crash = z.infer<typeof crash>;

export const revisionStatus = z.object({
  number: z.int(),
  createdAt: time,
  /** `replaced` was live once. `superseded` never was: a later apply came while it was deploying. */
  state: z.enum(['deploying', 'live', 'replaced', 'superseded', 'failed']),
  /** The name of the identity that made it. */
  by: z.string().optional(),
  /** What made it, unless an apply did: "rollback to revision 3", "restart", "the secret api_key changed". */
  cause: z.string().optional(),
  /** The services and jobs in which it differed from the revision that was live. */
  changed: z.array(z.string()),
  /** What made it fail: a crash, or else a reason, with the service or job and the run that it is about. */
  crash: crash.optional(),
  reason: z.string().optional(),
  culprit: z.string().optional(),
  run: z.string().optional(),
});
export type RevisionStatus = z.infer<typeof revisionStatus>;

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
  perCell: z.boolean().optional().describe('It runs once on each cell that fits its placement.'),
  autoscale: autoscale
    .extend({ paused: z.boolean().describe('It was scaled by hand, which holds until the next apply.') })
    .optional()
    .describe('It scales by its CPU use.'),
  /** Known to serve: not those on a cell without a link, nor those that a router cannot connect to. */
  healthy: z.int(),
  starting: z.int(),
  waiting: z.int(),
  crashed: z.int(),
  /** Healthy instances of the revisions that are being replaced. */
  previous: z.int(),
  /** `done` waits for the rest of the deploy. `undoing` is on its way back from a revision that did not go live. */
  rollout: z
    .object({ phase: z.enum(['waiting', 'canary', 'rolling', 'done', 'undoing']), waitingFor: z.string().optional() })
    .optional(),
  stopping: z.int(),
  /** Where a browser finds its HTTP routes. */
  urls: z.array(z.string()),
  certificates: z.array(certificateStatus).optional(),
  /** Those of routes that name a secret. One that cannot be used has no `endsAt`. */
  ownCertificates: z
    .array(z.object({ host: z.string(), secret: z.string(), endsAt: z.iso.datetime().optional() }))
    .optional(),
  /** A guess from its manifest at whether its instances' addresses are those of web servers. */
  speaksHttp: z.boolean().optional(),
  placementError: z.string().optional(),
  lastCrash: crash.optional(),
  /** A move, backup or restore of its volumes that is under way. */
  volumeOperation: volumeOperation.optional(),
  /** As many as were asked for. */
  instances: z.array(instance),
});
export type ServiceStatus = z.infer<typeof service>;

const deploy = z.object({
  revision: z.int(),
  /** What holds up all of it. */
  waitingFor: z.string().optional(),
  /** The jobs that services come after. */
  jobs: z.array(z.object({ name: z.string(), waitingFor: z.string().optional(), run: run.optional() })),
});

const schedule = z.object({
  cron: z.string(),
  timezone: z.string(),
  next: time.optional(),
  queued: z.int(),
  missed: missed.optional(),
});

/** Begins the cause of a revision that the server makes by itself. */
export const ADDRESS_CHANGE = 'the address of ';

export const appStatus = z.object({
  name: z.string(),
  /** `degraded` has a problem that keeps it from serving in full. `failed` has no live revision, since its first deploy failed. */
  state: z.enum(['healthy', 'deploying', 'degraded', 'failed', 'removing']),
  /** The live one. */
  revision: z.int().optional(),
  /** Those that are kept, the oldest first. */
  revisions: z.array(
    revisionStatus.extend({ images: z.array(imageStatus).optional(), builds: z.array(buildStatus).optional() }),
  ),
  deploy: deploy.optional(),
  services: z.array(service),
  jobs: z.array(z.object({ name: z.string(), lastRun: run.optional(), schedule: schedule.optional() })),
  /** The worst first. */
  problems: z.array(problem),
});
export type AppStatus = z.infer<typeof appStatus>;
