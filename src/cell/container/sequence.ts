// The order of things inside a container: layers, setup, then the action with its sidecars and checks.
import { routesOf } from '../../api/routing/routes.js';
import { wallTimeMs } from '../../platform/clock.js';
import type { AppHosts } from '../health/app-check.js';
import { healthStep, type HealthRules, readinessStep } from '../health/health-steps.js';
import { monitorProbe } from '../health/monitor.js';
import { type Probe, probeFor } from '../health/probes.js';
import { actionStep } from '../steps/action-step.js';
import { serial, together } from '../steps/combinators.js';
import type { StepContext } from '../steps/context.js';
import { joined, type Result, type Step } from '../steps/step.js';
import type { Work } from '../work.js';
import { imageMonitorOf } from './image-rules.js';
import type { Journal } from './journal.js';

const DIEGO_MONITOR_INTERVAL_MS = 30_000;

export interface Routing {
  readonly routable: boolean;
  changed(routable: boolean): void;
  /** Resolves when it gets no more traffic, or has waited long enough for that. */
  withdraw(signal: AbortSignal): Promise<void>;
}

export function sequenceOf(work: Work, context: StepContext, journal: Journal, routing: Routing): Step {
  const stages: [string, Step][] = [];
  for (const [path, action] of Object.entries({ layers: work.layers, setup: work.lrp?.setup })) {
    if (action) stages.push([path, actionStep(action, { path, source: work.source }, context)]);
  }
  stages.push(['action', (signal, ready) => mainStage(work, context, journal, routing)(signal, ready)]);
  const steps = stages.map(([, step]) => step);
  return serial(steps, (index) => journal.beganAtMs(stages[index]![0]) !== undefined);
}

function mainStage(work: Work, context: StepContext, journal: Journal, routing: Routing): Step {
  const { source, lrp } = work;
  const action = actionStep(work.definition.action, { path: 'action', source }, context);
  if (!lrp) return action;
  const sidecars = lrp.sidecars.map(({ action }, at) => actionStep(action, { path: `sidecar-${at}`, source }, context));
  const health = healthOf(work, context, journal, routing);
  const checks = [health, readinessOf(work, context, routing)].filter((step) => step !== undefined);
  // With a check and no sidecar, an action may go into the background.
  const outlivesAction = health !== undefined && sidecars.length === 0 && !work.policy.endsWithAction;

  return async (signal, ready) => {
    const endsAll = (result: Result): boolean => result.failure !== undefined || !outlivesAction;
    const results = await together([action, ...sidecars, ...checks], endsAll)(signal, ready);
    const own = results.filter(({ failure }) => failure?.kind !== 'cancelled');
    if (signal.aborted && !own.some(({ failure }) => failure)) {
      return results.find(({ exitCode }) => exitCode !== undefined) ?? joined(results);
    }
    return joined(own);
  };
}

function rulesOf({ policy }: Work, { clock }: StepContext): HealthRules {
  return { clock, failures: policy.checkFailures || 1, startupIntervalMs: policy.startupIntervalMs };
}

function hostsOf({ policy, lrp }: Work): AppHosts | undefined {
  if (!policy.owner) return undefined;
  return { first: policy.checkHost, routed: routesOf(lrp!).flatMap((route) => ('host' in route ? route.host : [])) };
}

function healthOf(work: Work, context: StepContext, journal: Journal, routing: Routing): Step | undefined {
  const { checkDefinition, monitor, startTimeoutMs, deprecatedStartTimeoutS } = work.lrp!;
  let probes: Probe[] = [];
  if (checkDefinition) {
    probes = checkDefinition.checks.map((check) => probeFor(check, context.sandbox, context.clock, hostsOf(work)));
  }
  if (monitor && (!checkDefinition || work.policy.monitorsToo)) {
    const intervalMs = work.policy.monitorIntervalMs || DIEGO_MONITOR_INTERVAL_MS;
    // Diego logs every run. An app's log would fill up with passing checks.
    const logging = { source: work.source, quiet: work.policy.owner !== undefined };
    probes.push({ run: monitorProbe(monitor, logging, context), intervalMs });
  }
  // The port's check stays: a database's own may pass while it is being set up, and listens only on a socket.
  const own = imageMonitorOf(work, context.sandbox.image);
  if (own) {
    probes.push({
      run: monitorProbe(own.action, { source: 'HEALTH', quiet: true }, context),
      intervalMs: own.intervalMs,
    });
  }
  if (probes.length === 0) return undefined;

  const beganAtMs = journal.beganAtMs('action');
  const healthy = journal.facts.healthy ?? false;
  return healthStep({
    ...rulesOf(work, context),
    kind: checkDefinition ? 'checks' : 'monitor',
    probes: probes.map((probe) => context.pauses.excusing(probe)),
    tellsEveryFault: work.isRaw,
    startTimeoutMs: Number(startTimeoutMs) || deprecatedStartTimeoutS * 1000,
    ...(own && { failures: own.failures, startTimeoutMs: own.startTimeoutMs }),
    before:
      beganAtMs === undefined ? undefined : { healthy, spentMs: Math.max(0, wallTimeMs(context.clock) - beganAtMs) },
    becameHealthy: () => journal.note({ healthy: true }),
    // Diego leaves an instance routable until it has crashed.
    becameUnhealthy: (signal) => (work.policy.owner ? routing.withdraw(signal) : Promise.resolve()),
    say: (line) => context.log.say(checkDefinition?.logSource || 'HEALTH', line),
  });
}

function readinessOf(work: Work, context: StepContext, routing: Routing): Step | undefined {
  const { readinessChecks = [], logSource = '' } = work.lrp!.checkDefinition ?? {};
  if (readinessChecks.length === 0) return undefined;
  const probes = readinessChecks.map((check) =>
    context.pauses.excusing(probeFor(check, context.sandbox, context.clock)),
  );
  return readinessStep(probes, rulesOf(work, context), {
    routable: routing.routable,
    changed(routable, fault) {
      const line = routable ? 'Container became ready' : `Container became not ready: ${fault}`;
      context.log.say(logSource || 'HEALTH', line);
      routing.changed(routable);
    },
  });
}
