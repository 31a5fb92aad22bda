import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function until(condition, { everyMs = 1, limitMs = 120_000 } = {}) {
  for (const deadline = performance.now() + limitMs; !(await condition()); await sleep(everyMs)) {
    if (performance.now() > deadline) throw new Error(`still false after ${limitMs} ms: ${condition}`);
  }
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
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
export const peakRssMib = (pid) => kibibytes(`/proc/${pid}/status`, 'VmHWM') / 1024;

/** Prints one figure, with what it is compared to. */
export function report(label, value, unit, beside = '') {
  const digits = value < 10 ? 2 : value < 100 ? 1 : 0;
  console.log(`${label.padEnd(44)} ${`${value.toFixed(digits)} ${unit}`.padEnd(14)} ${beside}`.trimEnd());
}
