import { peek } from '../../../platform/files.js';

const TICKS_PER_SECOND = 100;

export interface ProcessStat {
  pid: number;
  zombie: boolean;
  parent: number;
  group: number;
  /** With the pid, this names a process for as long as the machine is up. */
  startTicks: string;
  /** Its own, and that of the children it has waited for. */
  cpuSeconds: number;
}

export function parseStat(line: string): ProcessStat | undefined {
  const fields = line.slice(line.lastIndexOf(')') + 2).split(' ');
  const [state, parent, group] = fields;
  const [threads, startTicks] = [fields[17], fields[19]];
  if (startTicks === undefined) return undefined;
  // A process whose first thread has ended shows as a zombie while the others run.
  const zombie = state === 'Z' && Number(threads) <= 1;
  const cpuSeconds = fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
  return { pid: parseInt(line), zombie, parent: Number(parent), group: Number(group), startTicks, cpuSeconds };
}

export function statOf(pid: number): ProcessStat | undefined {
  return parseStat(peek(`/proc/${pid}/stat`));
}

export function isShell(pid: number): boolean {
  return /^([^\0]*\/)?(sh|ash|bash|dash|busybox)\0/.test(peek(`/proc/${pid}/cmdline`));
}

export function residentBytes(pid: number): number {
  return Number(/^VmRSS:\s+(\d+)/m.exec(peek(`/proc/${pid}/status`))?.[1] ?? 0) * 1024;
}

/** False if there was nobody to signal. A negative pid names a group. */
export function send(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}
