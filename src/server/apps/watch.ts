import type { Change } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { sleep } from '../../platform/clock.js';
import type { ServerParts } from '../parts.js';
import { commitsWith, readOnWake } from '../wake-ups.js';

/** Changes that come closer together than this are shown as one. */
const PAUSE_MS = 25;

/** Calls back after each commit that holds a change of interest, until the signal aborts. */
export function onChange(
  { engine }: ServerParts,
  signal: AbortSignal,
  matters: (change: Change) => boolean,
  callback: () => void,
): void {
  if (signal.aborted) return;
  signal.addEventListener('abort', commitsWith(engine, matters)(callback), { once: true });
}

/** A view of the state now and whenever it differs, until there is none. A slow reader skips views; none are queued. */
export async function* watch<View>(
  parts: ServerParts,
  signal: AbortSignal,
  { matters, look }: { matters: (change: Change) => boolean; look: (state: State) => View | undefined },
): AsyncGenerator<View> {
  let shown = '';
  for await (const view of readOnWake(signal, [commitsWith(parts.engine, matters)], () => parts.engine.read(look))) {
    if (view === undefined) return;
    if (shown !== (shown = JSON.stringify(view))) yield view;
    await sleep(parts.clock, PAUSE_MS);
  }
}
