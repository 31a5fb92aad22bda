import { setTimeout as sleep } from 'node:timers/promises';
import { UnreachableError } from '../client/api-client.js';
import { BackOff } from '../platform/retry.js';
import { note } from './output/style.js';

const PAUSES = { firstMs: 100, longestMs: 1000 };
const PATIENCE_MS = 5 * 60_000;
const POLL_MS = 200;

/**
 * A stream from the server that is opened again whenever it breaks, for as long as a restart or a failover may take.
 * With `reached`, the server has answered before, so even the first attempt is worth repeating.
 */
export async function* reconnecting<Line>(
  open: () => AsyncIterable<Line>,
  { reached, quiet, signal }: { reached: boolean; quiet?: boolean; signal?: AbortSignal },
): AsyncGenerator<Line> {
  let lostAtMs: number | undefined;
  const backOff = new BackOff(PAUSES);
  for (;;) {
    try {
      for await (const line of open()) {
        [reached, lostAtMs] = [true, undefined];
        backOff.reset();
        yield line;
      }
      return;
    } catch (error) {
      if (!(error instanceof UnreachableError) || !reached) throw error;
      if (lostAtMs === undefined && !quiet) note('lost the server; waiting for it to come back');
      lostAtMs ??= performance.now();
      if (performance.now() - lostAtMs > PATIENCE_MS) throw error;
      await backOff.wait({ signal });
    }
  }
}

/** The server's answer, again and again, through a restart or a failover. */
export function poll<Answer>(ask: () => Promise<Answer>, intervalMs = POLL_MS): AsyncGenerator<Answer> {
  return reconnecting(
    async function* () {
      for (; ; await sleep(intervalMs)) yield await ask();
    },
    { reached: true },
  );
}
