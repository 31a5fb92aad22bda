import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function until(condition, { everyMs = 1, limitMs = 120_000 } = {}) {
  for (const deadline = performance.now() + limitMs; !(await condition()); await sleep(everyMs)) {
    if (performance.now() > deadline) throw new Error(`still false after ${limitMs} ms: ${condition}`);
  }
}

export async function timed(work, nowMs = () => performance.now()) {
  const began = nowMs();
  await work();
  return nowMs() - began;
}

function kibibytes(path, field) {
  try {
    return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(readFileSync(path, 'utf8'))[1]);
  } catch {
    return 0;
  }
}

export const pssMib = (pids) =>
  pids.reduce((sum, pid) => sum + kibibytes(`/proc/${pid}/smaps_rollup`, 'Pss'), 0) / 1024;
/** Without the pages of programs and libraries, whose share changes as other processes come and go. */
export const ownMib = (pid) => kibibytes(`/proc/${pid}/status`, 'RssAnon') / 1024;
export const peakRssMib = (pid) => kibibytes(`/proc/${pid}/status`, 'VmHWM') / 1024;

/** For how long a process's main thread has run. Unlike a wait, it does not grow on a busy machine. */
export const cpuMs = (pid) => Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;

/** The CPU time of processes, with all their threads and the children that they have waited for. In steps of 10 ms. */
export function totalCpuMs(pids) {
  const ticksOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11, 15);
    } catch {
      return [];
    }
  };
  return pids.flatMap(ticksOf).reduce((sum, ticks) => sum + 10 * Number(ticks), 0);
}

/** Prints one figure, with what it is compared to. */
export function report(label, value, unit, beside = '') {
  const digits = value < 10 ? 2 : value < 100 ? 1 : 0;
  console.log(`${label.padEnd(44)} ${`${value.toFixed(digits)} ${unit}`.padEnd(14)} ${beside}`.trimEnd());
}

/** The longest that a health check waits while `work` goes on. It touches no store, so that is the event loop's delay. */
export async function longestStallMs(api, work, nowMs) {
  let [longest, done] = [0, false];
  const probing = (async () => {
    for (; !done; await sleep(2)) longest = Math.max(longest, await timed(() => api.send('GET', '/healthz'), nowMs));
  })();
  await work().finally(() => (done = true));
  await probing;
  return longest;
}
