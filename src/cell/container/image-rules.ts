// What an app's work takes from its image. Raw work keeps Diego's rules.
import { constants } from 'node:os';
import { create, type Message } from '../../model/messages.js';
import type { ImageSettings } from '../runtime/image-settings.js';
import type { Work } from '../work.js';

/** The image's stop signal counts unless the work names one, or it is a real-time signal, which Node cannot name. */
export function stopOf({ stop, policy }: Work, { stopSignal = '' }: ImageSettings = {}): Work['stop'] {
  if (policy.stopSignal || !policy.owner) return stop;
  const wanted = stopSignal.toUpperCase().replace(/^SIG/, '');
  const found = Object.entries(constants.signals).find(
    ([name, number]) => name === `SIG${wanted}` || `${number}` === wanted,
  );
  return found ? { ...stop, signal: found[0] as NodeJS.Signals } : stop;
}

export interface ImageMonitor {
  action: Message<'Action'>;
  intervalMs: number;
  failures: number;
  startTimeoutMs: number;
}

/** The image's `HEALTHCHECK`, if the work asks for it and there is one. */
export function imageMonitorOf(
  { policy, users, lrp }: Work,
  { healthCheck }: ImageSettings = {},
): ImageMonitor | undefined {
  const { imageCheck } = policy;
  if (!imageCheck || !healthCheck) return undefined;
  const { intervalMs = healthCheck.intervalMs, timeoutMs = healthCheck.timeoutMs } = imageCheck;
  const { failures = healthCheck.failures } = imageCheck;
  const [path, ...args] = healthCheck.command;
  const run = { runAction: { path, args, user: users[0], logSource: 'HEALTH' } };
  // Docker gives up on a new container after this long.
  const allowedMs = healthCheck.startPeriodMs + failures * intervalMs;
  return {
    action: create('Action', { timeoutAction: { action: run, timeoutMs: BigInt(timeoutMs) } }),
    intervalMs,
    failures,
    startTimeoutMs: imageCheck.startTimeoutMs ?? Math.max(Number(lrp?.startTimeoutMs), allowedMs),
  };
}
