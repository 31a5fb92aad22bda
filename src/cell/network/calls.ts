// Lets an instance finish the calls that other services have open at it.
import { readFile } from 'node:fs/promises';
import { type Clock, sleep } from '../../platform/clock.js';
import type { Sandbox } from '../runtime/runtime.js';

const LOOK_MS = 100;
const LISTENING = '0A';
/** Established, being accepted, or closed by the caller alone. */
const OPEN = new Set(['01', '03', '08']);
const LOOPBACK = /^(?:(?:0{16}FFFF0000)?\w{6}7F|0{24}01000000)$/;

async function hasCalls({ networkPid, network }: Sandbox): Promise<boolean> {
  const read = (name: string): Promise<string> =>
    readFile(`/proc/${networkPid ?? 'self'}/net/${name}`, 'utf8').catch(() => '');
  const rows = [...((await read('tcp')) + (await read('tcp6'))).matchAll(/: \w+:(\w{4}) (\w+):\w{4} (\w\w) /g)];
  const sockets = rows.map(([, port, from, state]) => ({ port: parseInt(port!, 16), from: from!, state: state! }));
  const own =
    networkPid === undefined
      ? network.ports.map(({ hostPort }) => hostPort)
      : sockets.filter(({ state }) => state === LISTENING).map(({ port }) => port);
  return sockets.some(({ port, from, state }) => OPEN.has(state) && own.includes(port) && !LOOPBACK.test(from));
}

export async function awaitCalls(sandbox: Sandbox, limitMs: number, clock: Clock): Promise<void> {
  const untilMs = clock.monotonicMs() + limitMs;
  // The first pause is for a call that is still on its way.
  do await sleep(clock, LOOK_MS);
  while (clock.monotonicMs() < untilMs && (await hasCalls(sandbox)));
}
