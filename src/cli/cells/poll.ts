import { setTimeout as sleep } from 'node:timers/promises';
import { reconnecting } from '../apps/reconnect.js';

const INTERVAL_MS = 200;

/** The server's answer, again and again, through a restart or a failover. */
export function poll<Answer>(ask: () => Promise<Answer>): AsyncGenerator<Answer> {
  return reconnecting(
    async function* () {
      for (; ; await sleep(INTERVAL_MS)) yield await ask();
    },
    { reached: true },
  );
}
