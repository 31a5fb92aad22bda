import { type Clock, sleep } from '../../platform/clock.js';
import { formatDuration } from '../diego-format.js';
import { cancelled, failed, type Step } from '../steps/step.js';
import { nested } from '../waiting.js';
import type { Probe } from './probes.js';

const DIEGO_STARTUP_PAUSE_MS = 2000;
const FIRST_PAUSE_MS = 10;
const PAUSE_GROWTH = 1.5;
const HINT_PAUSES = { firstMs: 2000, longestMs: 30_000 };

export interface HealthRules {
  clock: Clock;
  /** Failures in a row that end a healthy instance. */
  failures: number;
  /** What the pauses between startup checks grow to, or 0 for Diego's fixed pause. */
  startupIntervalMs: number;
}

export interface Health extends HealthRules {
  /** Diego waits before the first run of a monitor, and lets no start timeout cut into one. */
  kind: 'checks' | 'monitor';
  probes: readonly Probe[];
  /** Report every failed check, as Diego does. An app reports only its first, which mostly causes the others. */
  tellsEveryFault?: boolean;
  /** 0 for none. */
  startTimeoutMs: number;
  /** What an earlier run of the cell saw, if it got this far. */
  before?: { healthy: boolean; spentMs: number };
  becameHealthy(): void;
  /** Awaited before the failure of a healthy instance ends it. */
  becameUnhealthy(signal: AbortSignal): Promise<void>;
  say(line: string): void;
}

/** Ready once every probe has passed. It ends only by failing or being cancelled. */
export function healthStep(health: Health): Step {
  return async (signal, ready) => {
    if (signal.aborted) return cancelled();
    if (!health.before) health.say('Starting health monitoring of container');
    if (!health.before?.healthy) {
      const fault = await startUp(health, signal);
      if (signal.aborted) return cancelled();
      if (fault !== undefined) {
        health.say(fault);
        return failed(fault, 'user-facing');
      }
      health.say('Container became healthy');
      health.becameHealthy();
    }
    ready();
    const fault = await untilOneFails(health.probes, health, signal);
    if (fault === undefined) return cancelled();
    const detail = await explained(health, health.kind === 'checks' ? `Liveness check unsuccessful: ${fault}` : fault);
    health.say(detail);
    health.say('Container became unhealthy');
    await health.becameUnhealthy(signal);
    return failed(`Instance became unhealthy: ${detail}`, 'user-facing');
  };
}

/** Ready at once, and never fails: it only says whether the instance should get traffic. */
export function readinessStep(
  probes: readonly Probe[],
  rules: HealthRules,
  routing: { routable: boolean; changed(routable: boolean, fault?: string): void },
): Step {
  return async (signal, ready) => {
    ready();
    for (let { routable } = routing; !signal.aborted; routable = !routable) {
      const fault = routable
        ? await untilOneFails(probes, { ...rules, failures: 1 }, signal)
        : void (await Promise.all(probes.map((probe) => untilPassed(probe, rules, signal, () => true))));
      if (!signal.aborted) routing.changed(!routable, fault);
    }
    return cancelled();
  };
}

/** Resolves to the reason why the instance never became healthy, if it did not. */
function startUp(health: Health, signal: AbortSignal): Promise<string | undefined> {
  const { clock, kind, startTimeoutMs } = health;
  const beganMs = clock.monotonicMs() - (health.before?.spentMs ?? 0);
  const spentMs = (): number => clock.monotonicMs() - beganMs;
  return nested(signal, async (limit) => {
    // An instance that came up while the cell was down gets the time to show it.
    const leftMs = Math.max(startTimeoutMs - spentMs(), health.before ? DIEGO_STARTUP_PAUSE_MS : 0);
    const cutsIn = startTimeoutMs > 0 && (kind === 'checks' || health.startupIntervalMs > 0);
    const cancelTimer = cutsIn ? clock.after(leftMs, () => limit.abort()) : undefined;
    const mayRetry = (): boolean => cutsIn || startTimeoutMs === 0 || spentMs() < startTimeoutMs;
    if (kind === 'monitor' && health.startupIntervalMs === 0) await pause(clock, DIEGO_STARTUP_PAUSE_MS, limit.signal);
    void sayHints(health, limit.signal);
    const ends = await Promise.all(health.probes.map((probe) => untilPassed(probe, health, limit.signal, mayRetry)));
    cancelTimer?.();
    limit.abort();

    const failures = ends.filter((end) => end !== undefined);
    if (failures.length === 0 || signal.aborted) return undefined;
    const waited = (attempts: number): string =>
      `Timed out after ${formatDuration(startTimeoutMs)} (${attempts} attempts) waiting for startup check to succeed`;
    const detail = failures
      .slice(0, health.tellsEveryFault ? undefined : 1)
      .map(({ fault, attempts }) => (kind === 'checks' ? `${waited(attempts)}: ${fault}` : fault))
      .join('; ');
    return explained(health, `Instance never healthy after ${formatDuration(Math.round(spentMs()))}: ${detail}`);
  });
}

async function hintFrom({ probes }: Health): Promise<string | undefined> {
  const hints = await Promise.all(probes.map(async (probe) => probe.explain?.().catch(() => undefined)));
  return hints.find((hint) => hint !== undefined);
}

async function explained(health: Health, fault: string): Promise<string> {
  const hint = await hintFrom(health);
  return hint === undefined ? fault : `${fault}. ${hint}`;
}

/** So that nobody has to sit out the start timeout to learn what is wrong. */
async function sayHints(health: Health, signal: AbortSignal): Promise<void> {
  if (!health.probes.some((probe) => 'explain' in probe)) return;
  let said: string | undefined;
  for (let pauseMs = HINT_PAUSES.firstMs; await pause(health.clock, pauseMs, signal);) {
    const hint = await hintFrom(health);
    if (hint !== undefined && hint !== said && !signal.aborted) health.say((said = hint));
    pauseMs = Math.min(2 * pauseMs, HINT_PAUSES.longestMs);
  }
}

/** Resolves to undefined for a pass, or to the last fault if it had to give up. */
async function untilPassed(
  probe: Probe,
  { clock, startupIntervalMs }: HealthRules,
  signal: AbortSignal,
  mayRetry: () => boolean,
): Promise<{ fault: string; attempts: number } | undefined> {
  let fault = 'the check gave no answer';
  let attempts = 0;
  while (!signal.aborted) {
    const found = await probe.run(signal);
    if (found === undefined) return undefined;
    if (signal.aborted) break;
    fault = typeof found === 'string' ? found : found.because;
    const grownMs = Math.min(FIRST_PAUSE_MS * PAUSE_GROWTH ** attempts++, startupIntervalMs);
    if (!mayRetry()) break;
    await pause(clock, grownMs || DIEGO_STARTUP_PAUSE_MS, signal);
  }
  return { fault, attempts };
}

/** Resolves to the fault, or to undefined if cancelled. */
function untilOneFails(probes: readonly Probe[], rules: HealthRules, signal: AbortSignal): Promise<string | undefined> {
  return nested(signal, async (all) => {
    let fault: string | undefined;
    const watch = async (probe: Probe): Promise<void> => {
      for (let failures = 0; await pause(rules.clock, probe.intervalMs, all.signal);) {
        const found = await probe.run(all.signal);
        if (typeof found === 'object') continue;
        failures = found === undefined ? 0 : failures + 1;
        if (failures < rules.failures || all.signal.aborted) continue;
        fault = found;
        all.abort();
      }
    };
    await Promise.all(probes.map(watch));
    return fault;
  });
}

/** False if cancelled. */
function pause(clock: Clock, delayMs: number, signal: AbortSignal): Promise<boolean> {
  return sleep(clock, delayMs, signal).then(
    () => true,
    () => false,
  );
}
