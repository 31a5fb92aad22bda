// Plain processes have no cgroup to freeze, so each gets SIGSTOP.
import { type Clock, sleep } from '../../../platform/clock.js';
import { listFiles, peek } from '../../../platform/files.js';
import type { FindProcesses } from '../shim/ending.js';
import { send } from '../shim/proc.js';

const POLL_MS = 2;

/** A thread stops only once it has finished the write that it is in. One in `vfork` waits for its stopped child. */
function standsStill(pid: number): boolean {
  return listFiles(`/proc/${pid}/task`).every((thread) => {
    const [stat, folder] = [peek(`/proc/${pid}/task/${thread}/stat`), `/proc/${pid}/task/${thread}`];
    return /^[TtZX]?$/.test(stat.charAt(stat.lastIndexOf(')') + 2)) || /clone|fork/.test(peek(`${folder}/wchan`));
  });
}

export async function stopAll(
  find: FindProcesses,
  note: (resume: string) => void,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  const told = new Set<number>();
  // Only a search that began when all stood still can show that none has forked.
  for (let wereStill = false; ;) {
    const { live, vanished } = await find();
    const pids = live.map(({ pid }) => pid);
    const unknown = pids.filter((pid) => !told.has(pid));
    if (unknown.length > 0) note(`kill -CONT ${unknown.join(' ')}`);
    for (const pid of unknown) told.add(pid);
    const moving = pids.filter((pid) => !standsStill(pid));
    if (wereStill && unknown.length + moving.length + vanished === 0) return;
    for (const pid of new Set([...unknown, ...moving])) send(pid, 'SIGSTOP');
    wereStill = moving.length === 0;
    await sleep(clock, POLL_MS, signal);
  }
}
