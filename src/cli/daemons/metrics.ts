import type { Logger } from '../../platform/logger.js';
import type { MembershipFlags } from './membership-flags.js';

/** Serves `--metrics-listen`, if it was given, until the signal aborts. */
export async function offerMetrics(
  { metricsListen }: MembershipFlags,
  collect: () => string[],
  { logger, signal }: { logger: Logger; signal: AbortSignal },
): Promise<void> {
  if (!metricsListen) return;
  const { serveMetrics } = await import('../../platform/metrics/listener.js');
  const stop = await serveMetrics(metricsListen, collect, logger);
  if (signal.aborted) stop();
  else signal.addEventListener('abort', stop, { once: true });
}
