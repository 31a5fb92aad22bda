import type { Clock } from '../../platform/clock.js';

/** A client gives up on a call after 30 s, and could then not say why. */
const PATIENCE_MS = 27_000;

/** The caller's signal, which also aborts in time for an answer. */
export function whileCallerWaits(clock: Clock, signal: AbortSignal): AbortSignal {
  const patience = new AbortController();
  const cancel = clock.after(PATIENCE_MS, () => patience.abort(new Error('the backup repository is slow to answer')));
  signal.addEventListener('abort', () => (cancel(), patience.abort(signal.reason)));
  return patience.signal;
}
