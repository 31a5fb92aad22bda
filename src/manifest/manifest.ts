// What a manifest means, however it was spelt. Specs are stored and compared, so a key that was left out stays absent,
// and its default is applied only in workloads.ts: then a release that adds a key restarts nothing.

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

/** Everything about a service or job that its processes can notice. Two with equal specs are interchangeable. */
export interface Spec {
  command: string[];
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
}

export interface Job {
  name: string;
  /** The folder as written. Its archive becomes the spec's `artifact`. */
  source?: string;
  spec: Spec;
}

export interface Service extends Job {
  instances: number;
}

export interface Manifest {
  app: string;
  services: Service[];
  jobs: Job[];
}

/** Each `source`, once. */
export function sourcesOf({ services, jobs }: Manifest): string[] {
  return [...new Set([...services, ...jobs].flatMap(({ source }) => source ?? []))];
}

/** Fills in each spec's `artifact`, from the hashes of the sources' archives. */
export function withArtifacts(manifest: Manifest, hashes: ReadonlyMap<string, string>): Manifest {
  const fill = <Work extends Job>(work: Work): Work =>
    work.source === undefined ? work : { ...work, spec: { ...work.spec, artifact: hashes.get(work.source) } };
  return { ...manifest, services: manifest.services.map(fill), jobs: manifest.jobs.map(fill) };
}

function canonical(spec: Spec): string {
  return JSON.stringify(spec, (_, value: unknown) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

export function sameSpec(a: Spec, b: Spec): boolean {
  return canonical(a) === canonical(b);
}
