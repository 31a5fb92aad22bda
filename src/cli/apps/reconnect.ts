import { setTimeout as sleep } from 'node:timers/promises';
import { UnreachableError } from '../../client/api-client.js';
import { note } from '../output/style.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;
const PATIENCE_MS = 5 * 60_000;

/**
 * A stream from the server that is opened again whenever it breaks, for as long as a restart or a failover may take.
 * With `reached`, the server has answered before, so even the first attempt is worth repeating.
 */
export async function* reconnecting<Line>(
  open: () => AsyncIterable<Line>,
  { reached, quiet, signal }: { reached: boolean; quiet?: boolean; signal?: AbortSignal },
): AsyncGenerator<Line> {
  let lostAtMs: number | undefined;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      for await (const line of open()) {
        [reached, lostAtMs, pauseMs] = [true, undefined, FIRST_PAUSE_MS];
        yield line;
      }
      return;
    } catch (error) {
      if (!(error instanceof UnreachableError) || !reached) throw error;
      if (lostAtMs === undefined && !quiet) note('lost the server; waiting for it to come back');
      lostAtMs ??= performance.now();
      if (performance.now() - lostAtMs > PATIENCE_MS) throw error;
      await sleep(pauseMs, undefined, { signal });
    }
  }
}
