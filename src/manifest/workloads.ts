// The LRPs and tasks that specs stand for.
import { APPS_DOMAIN, ARTIFACT_PREFIX, DEFAULT_USER } from '../model/conventions.js';
import { create, type Message, type MessageInit } from '../model/messages.js';
import type { Spec } from './manifest.js';

export interface Owner {
  app: string;
  /** The service or job. */
  name: string;
  revision: number;
}

/** The `log_source` of each part of the work. */
export const LOG_SOURCES = { command: 'APP', build: 'BUILD', health: 'HEALTH' } as const;

const HEALTH_DEFAULTS = { intervalMs: 10_000, timeoutMs: 5000, failures: 3, startTimeoutMs: 60_000 };
const STARTUP_INTERVAL_MS = 250;
const MAX_BACKOFF_MS = 60_000;

type Action = MessageInit<'Action'>;

function run(spec: Spec, [path, ...args]: string[], logSource: string): Action {
  return { runAction: { path, args, user: spec.user ?? DEFAULT_USER, logSource } };
}

function preparations(spec: Spec): Action[] {
  const steps: Action[] = [];
  if (spec.artifact !== undefined) {
    const from = ARTIFACT_PREFIX + spec.artifact;
    const checksum = { checksumAlgorithm: 'sha256', checksumValue: spec.artifact };
    steps.push({ downloadAction: { from, to: '.', cacheKey: from, user: spec.user ?? DEFAULT_USER, ...checksum } });
  }
  if (spec.build) steps.push(run(spec, spec.build, LOG_SOURCES.build));
  return steps;
}

function inOrder(actions: Action[]): Action | undefined {
  return actions.length > 1 ? { serialAction: { actions } } : actions[0];
}

type Container = Pick<
  MessageInit<'TaskDefinition'>,
  'rootFs' | 'memoryMb' | 'diskMb' | 'logGuid' | 'logSource' | 'environmentVariables'
>;

function containerOf(spec: Spec, { app, name }: Owner, env: Spec['env']): Container {
  return {
    rootFs: `preloaded:${spec.stack ?? 'host'}`,
    memoryMb: spec.memoryMb,
    diskMb: spec.diskMb,
    // A command that belongs to no app has only a name.
    logGuid: `${app}/${name}`,
    logSource: LOG_SOURCES.command,
    environmentVariables: env.map(([variable, value]) => ({ name: variable, value })),
  };
}

function policyOf(spec: Spec, owner: Owner): Message<'Policy'> {
  const files = spec.files.map(([path, content]) => ({ path, content }));
  return create('Policy', { owner, files, stopSignal: spec.stopSignal, stopTimeoutMs: spec.stopTimeoutMs });
}

/** Whether anything but the life of its process tells that an instance works. */
export function isChecked({ port, health }: Spec): boolean {
  return port !== undefined || health?.command !== undefined;
}

function checksOf(spec: Spec): Pick<MessageInit<'DesiredLRP'>, 'monitor' | 'checkDefinition'> {
  const { port, health = {} } = spec;
  const timeoutMs = BigInt(health.timeoutMs ?? HEALTH_DEFAULTS.timeoutMs);
  const intervalMs = BigInt(health.intervalMs ?? HEALTH_DEFAULTS.intervalMs);
  if (health.command) {
    return { monitor: { timeoutAction: { action: run(spec, health.command, LOG_SOURCES.health), timeoutMs } } };
  }
  if (port === undefined) return {};
  const check =
    health.http === undefined
      ? { tcpCheck: { port, intervalMs, connectTimeoutMs: timeoutMs } }
      : { httpCheck: { port, intervalMs, requestTimeoutMs: timeoutMs, path: health.http } };
  return { checkDefinition: { checks: [check], logSource: LOG_SOURCES.health } };
}

export function lrpOf(spec: Spec, owner: Owner, processGuid: string, instances: number): Message<'DesiredLRP'> {
  const { port, health = {} } = spec;
  const env: Spec['env'] =
    port === undefined ? spec.env : [...spec.env.filter(([name]) => name !== 'PORT'), ['PORT', String(port)]];
  return create('DesiredLRP', {
    processGuid,
    domain: APPS_DOMAIN,
    instances,
    ...containerOf(spec, owner, env),
    ports: port === undefined ? [] : [port],
    setup: inOrder(preparations(spec)),
    action: run(spec, spec.command, LOG_SOURCES.command),
    ...checksOf(spec),
    startTimeoutMs: BigInt(health.startTimeoutMs ?? HEALTH_DEFAULTS.startTimeoutMs),
    metricTags: { source_id: { static: `${owner.app}/${owner.name}` } },
    policy: {
      ...policyOf(spec, owner),
      checkFailures: health.failures ?? HEALTH_DEFAULTS.failures,
      monitorIntervalMs: health.intervalMs ?? HEALTH_DEFAULTS.intervalMs,
      startupIntervalMs: STARTUP_INTERVAL_MS,
      maxBackoffMs: MAX_BACKOFF_MS,
      endsWithAction: true,
    },
  });
}

/** One run of a job, or of another command in the code and environment of a job or service. */
export function taskOf(spec: Spec, owner: Owner, command = spec.command): Message<'TaskDefinition'> {
  return create('TaskDefinition', {
    ...containerOf(spec, owner, spec.env),
    action: inOrder([...preparations(spec), run(spec, command, LOG_SOURCES.command)]),
    policy: { ...policyOf(spec, owner), waitForRoom: true },
  });
}
