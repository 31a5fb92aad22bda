// The LRPs and tasks that specs stand for.
import {
  APPS_DOMAIN,
  ARTIFACT_PREFIX,
  BUILT_FOLDER,
  BUILT_ROOT_FS,
  DEFAULT_USER,
  IMAGE_ENTRYPOINT,
} from '../model/conventions.js';
import { create, type Message, type MessageInit } from '../model/messages.js';
import { RELOCATE_ON_HOST } from './build-scripts.js';
import { rootFsOf } from './isolation.js';
import { type Egress, portsOf, type Spec } from './manifest.js';

export interface Owner {
  app: string;
  /** The service or job. */
  name: string;
  revision: number;
}

/** The `log_source` of each part of the work. */
export const LOG_SOURCES = { command: 'APP', build: 'BUILD', health: 'HEALTH' } as const;

export const HEALTH_DEFAULTS = { intervalMs: 10_000, timeoutMs: 5000, failures: 3, startTimeoutMs: 60_000 };
const STARTUP_INTERVAL_MS = 250;
const MAX_BACKOFF_MS = 60_000;

type Action = MessageInit<'Action'>;

export function run(spec: Spec, command: string[] | undefined, logSource: string): Action {
  const [path, ...args] = command ?? [IMAGE_ENTRYPOINT, ...(spec.args ?? [])];
  return { runAction: { path, args, user: spec.user ?? DEFAULT_USER, logSource } };
}

/** Whether it runs as plain processes. */
export function isPlain({ image, stack = 'host', buildOnce }: Spec): boolean {
  return image === undefined && stack === 'host' && buildOnce?.dockerfile === undefined;
}

export function downloadOfSource({ artifact, user = DEFAULT_USER }: Spec): Action {
  const from = ARTIFACT_PREFIX + artifact;
  return {
    downloadAction: { from, to: '.', cacheKey: from, user, checksumAlgorithm: 'sha256', checksumValue: artifact },
  };
}

function unpackingOfBuilt(spec: Spec): Action[] {
  const download = { downloadAction: { from: BUILT_FOLDER, to: '.', user: spec.user ?? DEFAULT_USER } };
  if (!isPlain(spec)) return [download];
  const { runAction } = run(spec, RELOCATE_ON_HOST, LOG_SOURCES.build);
  return [download, { runAction: { ...runAction, suppressLogOutput: true } as typeof runAction }];
}

function preparations(spec: Spec): Action[] {
  if (spec.buildOnce) return spec.buildOnce.run ? unpackingOfBuilt(spec) : [];
  const steps = spec.artifact === undefined ? [] : [downloadOfSource(spec)];
  if (spec.build) steps.push(run(spec, spec.build, LOG_SOURCES.build));
  return steps;
}

function inOrder(actions: Action[]): Action | undefined {
  return actions.length > 1 ? { serialAction: { actions } } : actions[0];
}

type Rule = MessageInit<'SecurityGroupRule'>;

function rulesFor({ to, protocol, ports = [[1, 65_535]] }: Egress): Rule[] {
  const rule = { protocol, destinations: [to] };
  if (protocol === 'all') return [rule];
  if (protocol === 'icmp') return [{ ...rule, icmpInfo: { type: -1, code: -1 } }];
  return ports.map(([start, end]) => ({ ...rule, portRange: { start, end } }));
}

/** A container without rules reaches nothing, while plain processes take none. */
function egressOf(spec: Spec): Rule[] {
  return (spec.egress ?? (isPlain(spec) ? [] : [{ to: '0.0.0.0/0', protocol: 'all' } as const])).flatMap(rulesFor);
}

type Container = Pick<
  MessageInit<'TaskDefinition'>,
  | 'rootFs'
  | 'memoryMb'
  | 'diskMb'
  | 'logGuid'
  | 'logSource'
  | 'environmentVariables'
  | 'cpuWeight'
  | 'imageUsername'
  | 'imagePassword'
  | 'egressRules'
  | 'placementTags'
  | 'cachedDependencies'
>;

function rootOf({ image, stack = 'host', buildOnce }: Spec): string | undefined {
  if (buildOnce?.dockerfile !== undefined) return BUILT_ROOT_FS;
  return image === undefined ? `preloaded:${stack}` : rootFsOf(image);
}

export function containerOf(spec: Spec, { app, name }: Owner, env: Spec['env']): Container {
  return {
    rootFs: rootOf(spec),
    imageUsername: spec.imageCredentials?.username,
    imagePassword: spec.imageCredentials?.password,
    egressRules: egressOf(spec),
    placementTags: spec.placement?.tags,
    cachedDependencies: spec.mounts?.map(({ path, artifact }) => {
      const from = `${ARTIFACT_PREFIX}${artifact}`;
      return { from, to: path, cacheKey: from, checksumAlgorithm: 'sha256', checksumValue: artifact };
    }),
    cpuWeight: spec.cpuWeight,
    memoryMb: spec.memoryMb,
    diskMb: spec.diskMb,
    // A command that belongs to no app has only a name.
    logGuid: `${app}/${name}`,
    logSource: LOG_SOURCES.command,
    environmentVariables: env.map(([variable, value]) => ({ name: variable, value })),
  };
}

export function volumesOf(spec: Spec, { app, name }: Pick<Owner, 'app' | 'name'>): { id: string; path: string }[] {
  return (spec.volumes ?? []).map(([volume, path]) => ({ id: `${app}/${name}/${volume}`, path }));
}

export function policyOf(
  spec: Spec,
  owner: Owner,
): Omit<MessageInit<'Policy'>, '$typeName' | 'imageCheck' | 'volumes'> {
  const { labels, needs, tolerate } = spec.placement ?? {};
  const placement = (labels ?? needs ?? tolerate) && { labels, needs, tolerate };
  const files = spec.files.map(([path, content]) => ({ path, content }));
  const { stopSignal, stopTimeoutMs, workdir, cpuMillis, shmMb } = spec;
  return {
    ...{ owner, files, placement, stopSignal, stopTimeoutMs, workdir, cpuMillis, shmMb },
    fileModes: Object.fromEntries(spec.fileModes ?? []),
    copies: spec.mounts?.map(({ path, keep }) => ({ path, keep })),
    tmpfsMb: Object.fromEntries((spec.tmpfs ?? []).map(({ path, sizeMb = 0 }) => [path, sizeMb])),
    built: spec.buildOnce && {},
    replacesImageCommand: spec.args !== undefined && spec.command === undefined,
  };
}

function checkedPortOf({ port, ports, health = {} }: Spec): number | undefined {
  if (health.port !== undefined || health.command) return health.port;
  return health.http === undefined ? port : (port ?? ports?.[0]);
}

/** Whether anything but the life of its process tells that an instance works. */
export function isChecked(spec: Spec): boolean {
  return checkedPortOf(spec) !== undefined || spec.health?.command !== undefined;
}

function checksOf(spec: Spec): Pick<MessageInit<'DesiredLRP'>, 'monitor' | 'checkDefinition'> {
  const [port, health] = [checkedPortOf(spec), spec.health ?? {}];
  const timeoutMs = BigInt(health.timeoutMs ?? HEALTH_DEFAULTS.timeoutMs);
  const intervalMs = BigInt(health.intervalMs ?? HEALTH_DEFAULTS.intervalMs);
  const monitor = health.command && {
    timeoutAction: { action: run(spec, health.command, LOG_SOURCES.health), timeoutMs },
  };
  if (port === undefined) return { monitor };
  const check =
    health.http === undefined
      ? { tcpCheck: { port, intervalMs, connectTimeoutMs: timeoutMs } }
      : { httpCheck: { port, intervalMs, requestTimeoutMs: timeoutMs, path: health.http } };
  return { monitor, checkDefinition: { checks: [check], logSource: LOG_SOURCES.health } };
}

export function lrpOf(spec: Spec, owner: Owner, processGuid: string, instances: number): Message<'DesiredLRP'> {
  const { port, health = {} } = spec;
  const { intervalMs, timeoutMs, failures, startTimeoutMs } = health;
  const env: Spec['env'] =
    port === undefined ? spec.env : [...spec.env.filter(([name]) => name !== 'PORT'), ['PORT', String(port)]];
  return create('DesiredLRP', {
    processGuid,
    domain: APPS_DOMAIN,
    instances,
    ...containerOf(spec, owner, env),
    ports: portsOf(spec),
    setup: inOrder(preparations(spec)),
    action: run(spec, spec.command, LOG_SOURCES.command),
    ...checksOf(spec),
    startTimeoutMs: BigInt(health.startTimeoutMs ?? HEALTH_DEFAULTS.startTimeoutMs),
    metricTags: { source_id: { static: `${owner.app}/${owner.name}` } },
    policy: {
      ...policyOf(spec, owner),
      checkHost: health.host,
      hostname: spec.hostname,
      monitorsToo: health.command !== undefined && health.port !== undefined,
      checkFailures: health.failures ?? HEALTH_DEFAULTS.failures,
      monitorIntervalMs: health.intervalMs ?? HEALTH_DEFAULTS.intervalMs,
      startupIntervalMs: STARTUP_INTERVAL_MS,
      maxBackoffMs: MAX_BACKOFF_MS,
      endsWithAction: true,
      imageCheck: health.image && { intervalMs, timeoutMs, failures, startTimeoutMs },
      volumes: volumesOf(spec, owner),
    },
  });
}

/** One run of a spec's command. It gets none of a service's volumes, which have one holder. */
export function taskOf(spec: Spec, owner: Owner, timeoutMs?: number): Message<'TaskDefinition'> {
  const action = inOrder([...preparations(spec), run(spec, spec.command, LOG_SOURCES.command)]);
  return create('TaskDefinition', {
    ...containerOf(spec, owner, spec.env),
    action: timeoutMs
      ? { timeoutAction: { action, timeoutMs: BigInt(timeoutMs), logSource: LOG_SOURCES.command } }
      : action,
    policy: { ...policyOf(spec, owner), waitForRoom: true },
  });
}
