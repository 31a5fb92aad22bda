import { setTimeout as sleep } from 'node:timers/promises';
import { LISTENS_ELSEWHERE, readLogs } from '../../api/apps/logs.js';
import type { ApiClient } from '../../client/api-client.js';
import { printable } from '../output/style.js';

const POLL_MS = 1000;

/** The last line of a container that is pulling its image says how far it has got, and that of one that is stuck, why. */
async function pullsOf(client: ApiClient, app: string, signal: AbortSignal, sinceMs: number): Promise<string[]> {
  const pulls = new Map<string, string>();
  for await (const entry of client.lines(readLogs, { app, tail: 1, sinceMs }, { signal })) {
    if (entry.kind !== 'output' || entry.stream !== 'system') continue;
    const line = Buffer.from(entry.data, 'base64').toString().trim();
    if (entry.source === 'BUILD') continue;
    if (/^(Pulling |Waiting for .*build)/.test(line) || line.startsWith(LISTENS_ELSEWHERE))
      pulls.set(entry.logGuid, `${entry.logGuid.split('/').at(-1)}: ${printable(line)}`);
  }
  return [...pulls.values()].sort();
}

/** Until the signal aborts, tells of the images that the app's work has been pulling since `time`. */
export async function watchPulls(
  client: ApiClient,
  { app, time }: { app: string; time: string },
  signal: AbortSignal,
  show: (lines: string[]) => void,
): Promise<void> {
  while (!signal.aborted) {
    // Whoever follows the status deals with a server that is away.
    await sleep(POLL_MS, undefined, { signal })
      .then(() => pullsOf(client, app, signal, Date.parse(time)))
      .then(show, () => {});
  }
}
