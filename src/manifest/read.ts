import { backupOf } from './backup.js';
import type { WrittenBuild } from './build.js';
import { readDocument } from './document.js';
import { isMapping } from './mapping.js';
import { type OpenEnvFile, withEnvFiles } from './env-files.js';
import { inEnvironment } from './environments.js';
import { FatalFault, type Fault, keyOf, type Path, type Report } from './faults.js';
import { MAX_MANIFEST_BYTES } from './limits.js';
import type { BuildOnce, Health, Job, Manifest, Pairs, Service, Work } from './manifest.js';
import { resolveReferences } from './references.js';
import { readDeclarations } from './resources.js';
import { checkRules, type CheckSource } from './rules.js';
import { manifestSchema, SKIPPED_KEY, type WrittenJob, type WrittenManifest, type WrittenService } from './schema.js';
import { byteLength, cleanText, TOO_LARGE } from './text.js';
import { findWarnings } from './warnings.js';
import { PER_CELL } from './instances.js';

export interface ReadOptions {
  /** Replaces the manifest's `app`. */
  app?: string;
  /** One of the manifest's `environments`. */
  environment?: string;
  vars?: Record<string, string>;
  checkSource?: CheckSource;
  openEnvFile?: OpenEnvFile;
  /** Is shown each entry of `secrets`, and says what is wrong with its file, if anything. */
  takeSecretFile?: (name: string, file: string) => string | undefined;
}

export type Reading =
  { ok: true; manifest: Manifest; text: string; warnings: Fault[] } | { ok: false; faults: Fault[] };

function sortedEntries<Item>(record: Record<string, Item> = {}): [string, Item][] {
  return Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** A section that says nothing is the same as none. */
function unlessEmpty<Section extends object>(section: Section | undefined): Section | undefined {
  return Object.values(section ?? {}).some((value) => value !== undefined) ? section : undefined;
}

function healthOf({ health: written, port }: WrittenService): Health | undefined {
  const named = Number(written?.tcp) || undefined;
  const { http, host, command, image, interval, timeout, failures, start_timeout: startTimeoutMs } = written ?? {};
  return unlessEmpty({
    http,
    host,
    command,
    port: named === port && !command ? undefined : named,
    image: image || undefined,
    intervalMs: interval,
    timeoutMs: timeout,
    failures,
    startTimeoutMs,
  });
}

function buildOnceOf({ args, secrets, memory, timeout, ...rest }: WrittenBuild): BuildOnce {
  const named = { args: unlessEmpty(sortedEntries(args)), secrets: unlessEmpty(sortedEntries(secrets)) };
  return { ...rest, ...named, memoryMb: memory, timeoutMs: timeout };
}

function workOf(name: string, written: WrittenService, env: Pairs): Work {
  const { command, args, workdir, source, build, memory, disk, stop, stack, user, port } = written;
  const files = sortedEntries(written.files);
  const spec = {
    command: command && [...command, ...(args ?? [])],
    args: command ? undefined : args,
    workdir,
    build: Array.isArray(build) ? build : undefined,
    buildOnce: build && !Array.isArray(build) ? buildOnceOf(build) : undefined,
    memoryMb: memory,
    diskMb: disk,
    env,
    files: files.map(([path, { text }]): [string, string] => [path, text]),
    fileModes: unlessEmpty(
      files.flatMap(([path, { mode }]): [string, number][] => (mode === undefined ? [] : [[path, mode]])),
    ),
    stopSignal: stop?.signal,
    stopTimeoutMs: stop?.timeout,
    stack,
    user,
    port,
    ports: unlessEmpty([...new Set(written.ports)].filter((other) => other !== port)),
    hostname: written.hostname,
    mounts: unlessEmpty(
      sortedEntries(written.mounts).map(([path, { source, keep }]) => ({ path, source, keep: unlessEmpty(keep) })),
    ),
    tmpfs: unlessEmpty(written.tmpfs?.map(({ path, size }) => ({ path, sizeMb: size }))),
    health: healthOf(written),
    image: written.image,
    imageCredentials: written.image_credentials,
    cpuWeight: written.cpu_weight,
    cpuMillis: written.cpus,
    shmMb: written.shm_size,
    egress: written.egress,
    volumes: unlessEmpty(sortedEntries(written.volumes)),
    placement: unlessEmpty(written.placement),
  };
  return { name, source, spec, after: unlessEmpty([...new Set(written.after)].sort()) };
}

function serviceOf(work: Work, written: WrittenService): Service {
  const { instances = 1, routes, protocol, keep_alive: keepAlive, rollout = {} } = written;
  const { surge, canaries, watch: watchMs, deadline: deadlineMs } = rollout;
  return {
    ...work,
    ...(instances === PER_CELL && { spec: { ...work.spec, perCell: true } }),
    ...(typeof instances === 'object' && { autoscale: instances }),
    instances: instances === PER_CELL ? 1 : typeof instances === 'object' ? instances.min : instances,
    routes: unlessEmpty(routes),
    protocol: protocol === 'http2' ? protocol : undefined,
    keepAlive: keepAlive === 'reads' ? keepAlive : undefined,
    rollout: unlessEmpty({ surge, canaries, watchMs, deadlineMs }),
    allow: unlessEmpty([...new Set(written.allow)].sort()),
    backup: backupOf(written.backup),
    aliases: unlessEmpty([...new Set(written.aliases)].sort()),
  };
}

function jobOf(work: Work, written: WrittenJob): Job {
  const { schedule: cron, timezone, overlap, timeout: timeoutMs, retries } = written;
  const schedule = cron === undefined ? undefined : { cron, timezone };
  return { ...work, schedule, overlap, timeoutMs, retries, onDeploy: written.on_deploy || undefined };
}

function manifestOf({ app, env, services, jobs }: WrittenManifest, envLine: number): Manifest {
  // The app's variables are copied into every service and job, which multiplies them as an alias would.
  const copies = Object.keys(services ?? {}).length + Object.keys(jobs ?? {}).length;
  if (copies * byteLength(Object.entries(env ?? {}).join()) > 8 * MAX_MANIFEST_BYTES) {
    throw new FatalFault(envLine, `${TOO_LARGE}, and "env" at most 8 MiB once each service and job has its copy`);
  }
  const work = (name: string, written: WrittenService): Work =>
    workOf(name, written, sortedEntries({ ...env, ...written.env }));
  return {
    app,
    services: sortedEntries(services).map(([name, written]) => serviceOf(work(name, written), written)),
    jobs: sortedEntries(jobs).map(([name, written]) => jobOf(work(name, written), written)),
  };
}

function refusal(faults: Fault[]): Reading {
  return { ok: false, faults: faults.toSorted((a, b) => a.line - b.line) };
}

const NO_ENV_FILES: OpenEnvFile = (path) => ({ cause: `the content of ${path} was not given` });

function read(text: string, options: ReadOptions): Reading {
  const { app, vars = {}, checkSource, openEnvFile = NO_ENV_FILES, takeSecretFile } = options;
  const { root, faults, warnings, lineOf } = readDocument(text);
  if (root === undefined) return refusal(faults);
  if (!isMapping(root)) {
    throw new FatalFault(
      1,
      `${root === null ? 'the file is empty' : 'the file is not a mapping'}; a manifest starts with "app: NAME"`,
    );
  }
  const incomplete = new Set<string>();
  const report: Report = (path, cause) => {
    const key = keyOf(path);
    if (!incomplete.has(key)) faults.push({ line: lineOf(path), key, cause });
  };
  const unresolved = (path: Path): void => void incomplete.add(keyOf(path));

  const kept = Object.fromEntries(Object.entries(root).filter(([key]) => !SKIPPED_KEY.test(key)));
  const warn: Report = (path, cause) => void warnings.push({ line: lineOf(path), key: keyOf(path), cause });
  const chosen = inEnvironment(kept, options, { report, warn });
  if (!chosen) return refusal(faults);
  const resolved = resolveReferences(chosen, vars, { report, unresolved, lineOf });
  if (app !== undefined) resolved.app = app;
  const parsed = manifestSchema.safeParse(resolved);
  for (const { path, message } of parsed.error?.issues ?? []) report(path as Path, message);
  checkRules(resolved, checkSource, report);
  for (const [name, { file }] of Object.entries(parsed.data?.secrets ?? {})) {
    const cause = takeSecretFile?.(name, file);
    if (cause) report(['secrets', name], cause);
  }
  const resources = parsed.data && readDeclarations(parsed.data, resolved, { lineOf, report });
  const written = parsed.data && withEnvFiles(parsed.data, openEnvFile, { report, warn });
  if (!parsed.success || !written || faults.length > 0) return refusal(faults);

  const manifest = { ...manifestOf(written, lineOf(['env'])), resources };
  if (manifest.services.length + manifest.jobs.length === 0 && !resources) {
    throw new FatalFault(lineOf(['app']), 'the app has no "services" and no "jobs"; to stop it all, use skep remove');
  }
  findWarnings(parsed.data, warn);
  return { ok: true, manifest, text, warnings: warnings.sort((a, b) => a.line - b.line) };
}

/** Reads a manifest from a file's bytes or from text, and finds all its faults at once. */
export function readManifest(content: string | Uint8Array, options: ReadOptions = {}): Reading {
  try {
    return read(cleanText(content), options);
  } catch (error) {
    if (!(error instanceof FatalFault)) throw error;
    return { ok: false, faults: [{ line: error.line, key: '', cause: error.message }] };
  }
}
