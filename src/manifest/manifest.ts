// What a manifest means, however it was spelt. Specs are stored and compared, so a key that was left out stays absent,
// and its default is applied only in workloads.ts: then a release that adds a key restarts nothing.
import * as z from 'zod';
import type { Schedule } from './cron.js';
import { resourceDeclarations } from './declarations.js';
import { archiveNameOf } from './mounts.js';

const text = z.string();
const texts = z.array(text);
const amount = z.number();

/** Pairs in the order of their names. */
export const pairs = z.array(z.tuple([text, text]));
export type Pairs = z.infer<typeof pairs>;

const health = z.object({
  /** With neither `http` nor `command`, the check is TCP. */
  http: text.optional(),
  /** The `Host` of an HTTP check. */
  host: text.optional(),
  command: texts.optional(),
  /** A port that must accept connections, unless it is the service's `port` and there is no `command`. */
  port: amount.optional(),
  /** The image's own check counts, if it has one. */
  image: z.literal(true).optional(),
  intervalMs: amount.optional(),
  timeoutMs: amount.optional(),
  failures: amount.optional(),
  startTimeoutMs: amount.optional(),
});
export type Health = z.infer<typeof health>;

const egress = z.object({
  to: text,
  protocol: z.enum(['tcp', 'udp', 'icmp', 'all']),
  /** The first and the last of each range. */
  ports: z.array(z.tuple([amount, amount])).optional(),
});
export type Egress = z.infer<typeof egress>;

const placement = z.object({
  labels: z.record(text, text).optional(),
  tags: texts.optional(),
  needs: z.record(text, amount).optional(),
  tolerate: texts.optional(),
});
export type Placement = z.infer<typeof placement>;

/** It has either `dockerfile` or `run`. */
const buildOnce = z.object({
  dockerfile: text.optional(),
  target: text.optional(),
  run: texts.optional(),
  args: pairs.optional(),
  secrets: pairs.optional(),
  egress: z.array(egress).optional(),
  memoryMb: amount.optional(),
  timeoutMs: amount.optional(),
});
export type BuildOnce = z.infer<typeof buildOnce>;

const mount = z.object({
  path: text,
  /** As written, until `artifact` takes its place. */
  source: text.optional(),
  /** The SHA-256 of its archive. */
  artifact: text.optional(),
  keep: texts.optional(),
});
export type Mount = z.infer<typeof mount>;

/** Everything about a service or job that takes new processes to change. Its texts may hold late values. */
export const workSpec = z.object({
  /** Absent for an image's own. */
  command: texts.optional(),
  /** For the image's entrypoint, in place of the image's command. They do not count beside a `command`. */
  args: texts.optional(),
  workdir: text.optional(),
  /** It runs before each start. */
  build: texts.optional(),
  buildOnce: buildOnce.optional(),
  /** The SHA-256 of the source's archive. */
  artifact: text.optional(),
  memoryMb: amount.optional(),
  diskMb: amount.optional(),
  /** The app's variables, with its own over them. */
  env: pairs,
  files: pairs,
  /** By path, for those files that have one. */
  fileModes: z.array(z.tuple([text, amount])).optional(),
  stopSignal: text.optional(),
  stopTimeoutMs: amount.optional(),
  stack: text.optional(),
  user: text.optional(),
  port: amount.optional(),
  /** Besides `port`. */
  ports: z.array(amount).optional(),
  hostname: text.optional(),
  /** Here and not in the service, since its instances are tied to their cells from their start. */
  perCell: z.literal(true).optional(),
  mounts: z.array(mount).optional(),
  tmpfs: z.array(z.object({ path: text, sizeMb: amount.optional() })).optional(),
  health: health.optional(),
  image: text.optional(),
  imageCredentials: z.object({ username: text, password: text }).optional(),
  cpuWeight: amount.optional(),
  cpuMillis: amount.optional(),
  shmMb: amount.optional(),
  egress: z.array(egress).optional(),
  /** Paths by name. */
  volumes: pairs.optional(),
  placement: placement.optional(),
});
export type Spec = z.infer<typeof workSpec>;

/** `tls` names a secret. `https` redirects plain HTTP, and without `tls` has the cluster get a certificate. */
const publicRoute = z.union([
  z.object({
    host: text,
    path: text.optional(),
    tls: text.optional(),
    https: z.literal(true).optional(),
    port: amount.optional(),
  }),
  z.object({ tcp: amount, port: amount.optional() }),
]);
export type PublicRoute = z.infer<typeof publicRoute>;

const rollout = z.object({
  surge: amount.optional(),
  canaries: amount.optional(),
  watchMs: amount.optional(),
  deadlineMs: amount.optional(),
});
export type Rollout = z.infer<typeof rollout>;

const work = z.object({
  name: text,
  /** The folder as written. Its archive becomes the spec's `artifact`. */
  source: text.optional(),
  spec: workSpec,
  /** In a deploy, the jobs that must succeed and the services that must be healthy first. */
  after: texts.optional(),
});
export type Work = z.infer<typeof work>;

export const jobSchedule = z.object({ cron: text, timezone: text.optional() }) satisfies z.ZodType<Schedule>;

const job = work.extend({
  schedule: jobSchedule.optional(),
  overlap: z.enum(['skip', 'queue', 'allow']).optional(),
  timeoutMs: amount.optional(),
  retries: amount.optional(),
  onDeploy: z.literal(true).optional(),
});
export type Job = z.infer<typeof job>;

const some = amount.optional();
export const backupKeep = z.object({
  last: some,
  hourly: some,
  daily: some,
  weekly: some,
  monthly: some,
  yearly: some,
});
export type Keep = z.infer<typeof backupKeep>;

const backup = z.object({
  schedule: jobSchedule.optional(),
  keep: backupKeep.optional(),
  command: texts.optional(),
  maxPauseMs: amount.optional(),
});
export type Backup = z.infer<typeof backup>;

export const autoscale = z.object({ min: amount, max: amount, cpuPercent: amount });
export type Autoscale = z.infer<typeof autoscale>;

const service = work.extend({
  /** With `autoscale` or `spec.perCell`, the server works the number out. */
  instances: amount,
  autoscale: autoscale.optional(),
  routes: z.array(publicRoute).optional(),
  protocol: z.literal('http2').optional(),
  keepAlive: z.literal('reads').optional(),
  rollout: rollout.optional(),
  /** Other apps that may call it. */
  allow: texts.optional(),
  backup: backup.optional(),
  aliases: texts.optional(),
});
export type Service = z.infer<typeof service>;

export const appManifest = z.object({
  app: text,
  services: z.array(service),
  jobs: z.array(job),
  resources: resourceDeclarations.optional(),
});
export type Manifest = z.infer<typeof appManifest>;

/** Fills in each spec's `artifact`, from the hashes of the sources' archives. */
export function withArtifacts(manifest: Manifest, hashes: ReadonlyMap<string, string>): Manifest {
  const fill = <Item extends Work>(work: Item): Item => {
    const artifact = work.source === undefined ? undefined : hashes.get(work.source);
    const mounts = work.spec.mounts?.map(({ source, ...rest }) => ({
      ...rest,
      artifact: hashes.get(archiveNameOf(source!)),
    }));
    return { ...work, spec: { ...work.spec, ...(artifact && { artifact }), ...(mounts && { mounts }) } };
  };
  return { ...manifest, services: manifest.services.map(fill), jobs: manifest.jobs.map(fill) };
}

export function mountedArtifacts({ mounts = [] }: Spec): string[] {
  return mounts.flatMap(({ artifact }) => artifact ?? []);
}

/** Those that are mapped. A route that names none leads to the first. */
export function portsOf({ port, ports = [] }: Spec): number[] {
  return port === undefined ? ports : [port, ...ports];
}

function canonical(whole: unknown): string {
  return JSON.stringify(whole, (_, value: unknown) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

/** Whether two JSON values are equal, whatever the order of their keys. */
export function same<Value>(a: Value, b: Value): boolean {
  // Most equal values have their keys in the same order, and sorting those costs far more.
  return a === b || JSON.stringify(a) === JSON.stringify(b) || canonical(a) === canonical(b);
}
