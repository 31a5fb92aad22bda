// What a manifest means, however it was spelt. Specs are stored and compared, so a key that was left out stays absent,
// and its default is applied only in workloads.ts: then a release that adds a key restarts nothing.
import type { Schedule } from './cron.js';
import type { Declarations } from './declarations.js';

/** Pairs in the order of their names. */
export type Pairs = [name: string, value: string][];

export interface Health {
  /** With neither `http` nor `command`, the check is TCP. */
  http?: string;
  command?: string[];
  intervalMs?: number;
  timeoutMs?: number;
  failures?: number;
  startTimeoutMs?: number;
}

export interface Egress {
  to: string;
  protocol: 'tcp' | 'udp' | 'icmp' | 'all';
  ports?: [first: number, last: number][];
}

export interface Placement {
  labels?: Record<string, string>;
  tags?: string[];
  needs?: Record<string, number>;
  tolerate?: string[];
}

/** Everything about a service or job that takes new processes to change. Its texts may hold late values. */
export interface Spec {
  /** Absent for an image's own. */
  command?: string[];
  build?: string[];
  /** The SHA-256 of the source's archive. */
  artifact?: string;
  memoryMb?: number;
  diskMb?: number;
  /** The app's variables, with its own over them. */
  env: Pairs;
  files: Pairs;
  stopSignal?: string;
  stopTimeoutMs?: number;
  stack?: string;
  user?: string;
  port?: number;
  health?: Health;
  image?: string;
  imageCredentials?: { username: string; password: string };
  cpuWeight?: number;
  egress?: Egress[];
  /** Paths by name. */
  volumes?: Pairs;
  placement?: Placement;
}

/** `tls` names a secret. */
export type PublicRoute = { host: string; path?: string; tls?: string } | { tcp: number };

export interface Rollout {
  surge?: number;
  canaries?: number;
  deadlineMs?: number;
}

export interface Work {
  name: string;
  /** The folder as written. Its archive becomes the spec's `artifact`. */
  source?: string;
  spec: Spec;
  /** In a deploy, the jobs that must succeed and the services that must be healthy first. */
  after?: string[];
}

export interface Job extends Work {
  schedule?: Schedule;
  overlap?: 'skip' | 'queue' | 'allow';
  timeoutMs?: number;
  retries?: number;
}

export interface Service extends Work {
  instances: number;
  routes?: PublicRoute[];
  rollout?: Rollout;
}

export interface Manifest {
  app: string;
  services: Service[];
  jobs: Job[];
  resources?: Declarations;
}

/** Fills in each spec's `artifact`, from the hashes of the sources' archives. */
export function withArtifacts(manifest: Manifest, hashes: ReadonlyMap<string, string>): Manifest {
  const fill = <Item extends Work>(work: Item): Item =>
    work.source === undefined ? work : { ...work, spec: { ...work.spec, artifact: hashes.get(work.source) } };
  return { ...manifest, services: manifest.services.map(fill), jobs: manifest.jobs.map(fill) };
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
  return canonical(a) === canonical(b);
}
