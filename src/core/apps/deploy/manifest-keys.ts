// How each key of a service or job is compared and shown. Every key is listed, so a new one does not compile until it
// is described here.
import { describeAutoscale, exactMb, exactSpan } from '../../../api/format.js';
import type { Job, Pairs, PublicRoute, Service, Spec } from '../../../manifest/manifest.js';

/** One thing that a plan compares, by the key that the manifest has for it. */
export interface Field {
  readonly key: string;
  readonly value: unknown;
  /** Absent if only the fact that it changed may be shown. */
  readonly text?: string;
}

type Describe<Value> = (value: Value) => Field[];

/** Compared whole, and shown to anyone who may read the app. */
const shown =
  <Value>(key: string, show: (value: Value) => string = String): Describe<Value> =>
  (value) => [{ key, value, text: show(value) }];

/** Compared whole, and never shown, since users write secrets into it or it is too long for a line. */
const hidden =
  (key: string): Describe<unknown> =>
  (value) => [{ key, value }];

/** Compared entry by entry. The names are always shown. */
const eachOf =
  (key: string, describe: (key: string) => Describe<string>): Describe<Pairs> =>
  (pairs) =>
    pairs.flatMap(([name, value]) => describe(`${key}.${name}`)(value));

function describeRoute(route: PublicRoute): string {
  const from = 'tcp' in route ? `tcp ${route.tcp}` : `${route.https ? 'https://' : ''}${route.host}${route.path ?? ''}`;
  return route.port === undefined ? from : `${from} to port ${route.port}`;
}

type Keys = Spec & Omit<Service & Job, 'name' | 'source' | 'spec'>;

/** In the order in which a plan lists them. */
const KEYS: { [Key in keyof Keys]-?: Describe<NonNullable<Keys[Key]>> } = {
  artifact: shown('source', (sha256) => sha256.slice(0, 12)),
  image: shown('image'),
  imageCredentials: hidden('image_credentials'),
  stack: shown('stack'),
  build: hidden('build'),
  buildOnce: ({ dockerfile, target, run, args = [], secrets = [], egress, memoryMb, timeoutMs }) => [
    ...(dockerfile === undefined ? hidden('build.run')(run) : shown('build.dockerfile')(dockerfile)),
    ...(target === undefined ? [] : shown('build.target')(target)),
    ...eachOf('build.args', hidden)(args),
    ...eachOf('build.secrets', hidden)(secrets),
    ...(egress === undefined ? [] : hidden('build.egress')(egress)),
    ...(memoryMb === undefined ? [] : shown('build.memory', exactMb)(memoryMb)),
    ...(timeoutMs === undefined ? [] : shown('build.timeout', exactSpan)(timeoutMs)),
  ],
  command: hidden('command'),
  args: hidden('args'),
  workdir: shown('workdir'),
  instances: shown('instances'),
  // These two are written under `instances`, in place of a number.
  perCell: shown('instances', () => 'per-cell'),
  autoscale: shown('instances', describeAutoscale),
  memoryMb: shown('memory', exactMb),
  diskMb: shown('disk', exactMb),
  cpuWeight: shown('cpu_weight'),
  cpuMillis: shown('cpus', (millis) => String(millis / 1000)),
  shmMb: shown('shm_size', exactMb),
  user: shown('user'),
  port: shown('port'),
  ports: shown('ports', (ports) => ports.join(', ')),
  hostname: shown('hostname'),
  aliases: shown('aliases', (names) => names.join(', ')),
  health: hidden('health'),
  stopSignal: shown('stop.signal'),
  stopTimeoutMs: shown('stop.timeout', exactSpan),
  egress: shown('egress', (rules) => rules.map(({ to }) => to).join(', ') || 'none'),
  placement: hidden('placement'),
  routes: shown('routes', (routes) => routes.map(describeRoute).join(', ')),
  protocol: shown('protocol'),
  keepAlive: shown('keep_alive'),
  rollout: hidden('rollout'),
  allow: shown('allow', (names) => names.join(', ')),
  after: shown('after', (names) => names.join(', ')),
  schedule: shown('schedule', ({ cron, timezone = 'UTC' }) => `${cron} (${timezone})`),
  overlap: shown('overlap'),
  timeoutMs: shown('timeout', exactSpan),
  retries: shown('retries'),
  onDeploy: shown('on_deploy'),
  volumes: eachOf('volumes', shown),
  backup: ({ schedule, keep, command, maxPauseMs }) => [
    ...shown('backup.schedule')(schedule ? `${schedule.cron} (${schedule.timezone ?? 'UTC'})` : 'none'),
    ...Object.entries(keep ?? {}).flatMap(([span, count]) => (count ? shown(`backup.keep.${span}`)(count) : [])),
    ...(command ? hidden('backup.command')(command) : []),
    ...(maxPauseMs === undefined ? [] : shown('backup.max_pause', exactSpan)(maxPauseMs)),
  ],
  mounts: (mounts) =>
    mounts.map((mount) => ({ key: `mounts.${mount.path}`, value: mount, text: mount.artifact?.slice(0, 12) })),
  tmpfs: shown('tmpfs', (folders) =>
    folders.map(({ path, sizeMb }) => (sizeMb ? `${path} (${exactMb(sizeMb)})` : path)).join(', '),
  ),
  env: eachOf('env', hidden),
  files: eachOf('files', hidden),
  fileModes: (modes) =>
    modes.flatMap(([path, mode]) => shown<string>(`files.${path}.mode`)(mode.toString(8).padStart(4, '0'))),
};

export function fieldsOf({ spec, ...work }: Partial<Service & Job>): Field[] {
  const values: Partial<Keys> = { ...work, ...spec };
  return Object.entries(KEYS).flatMap(([key, describe]) => {
    const value = values[key as keyof Keys];
    return value === undefined ? [] : describe(value as never);
  });
}
