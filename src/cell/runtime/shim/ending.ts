import { type Clock, sleep } from '../../../platform/clock.js';
import { never } from '../../waiting.js';
import type { Grace } from '../runtime.js';
import { type ProcessStat, send } from './proc.js';
import type { ShimFolder } from './shim-folder.js';

const POLL_MS = 20;
const KILL_WAIT_MS = 2000;

/** `vanished` counts those that ended during the search. They may have forked first, so it takes another look. */
export type FindProcesses = () => Promise<{ live: ProcessStat[]; vanished: number }>;

/** Ends all the processes of a sandbox, after a signal and a wait if given. */
export async function endAll(find: FindProcesses, shims: ShimFolder, clock: Clock, grace?: Grace): Promise<void> {
  if (grace && (await ask(find, shims, clock, grace))) return;
  const deadlineMs = clock.monotonicMs() + KILL_WAIT_MS;
  shims.killAll();
  for (let round = 0; ; round++) {
    const { live, vanished } = await find();
    if (shims.closed) return never();
    for (const { pid } of live) send(pid, 'SIGKILL');
    if (live.length + vanished === 0 || clock.monotonicMs() >= deadlineMs) return;
    // Most are gone by the next look. One that is stuck in the kernel is not worth a busy loop.
    if (round >= 10) await sleep(clock, POLL_MS);
  }
}

/** Resolves to whether they all left in time. */
async function ask(find: FindProcesses, shims: ShimFolder, clock: Clock, { signal, waitMs }: Grace): Promise<boolean> {
  const deadlineMs = clock.monotonicMs() + waitMs;
  for (let round = 0; ; round++) {
    const { live, vanished } = await find();
    if (shims.closed) return never();
    if (live.length + vanished === 0) return true;
    if (round === 0) for (const { pid, group } of live) if (!shims.wasSignalled(group)) send(pid, signal);
    if (clock.monotonicMs() >= deadlineMs) return false;
    if (live.length > 0) await sleep(clock, POLL_MS);
  }
}
