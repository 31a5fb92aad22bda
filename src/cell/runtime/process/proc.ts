import { closeSync, openSync, readSync } from 'node:fs';

const buffer = Buffer.allocUnsafe(4096);

/** The start of a small file, or nothing if it cannot be read. Several times cheaper than `readFileSync`. */
export function peek(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    return buffer.toString('latin1', 0, readSync(file, buffer));
  } catch {
    return '';
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export interface ProcessStat {
  pid: number;
  zombie: boolean;
  parent: number;
  group: number;
  /** With the pid, this names a process for as long as the machine is up. */
  startTicks: string;
}

export function parseStat(line: string): ProcessStat | undefined {
  const fields = line.slice(line.lastIndexOf(')') + 2).split(' ');
  const [state, parent, group] = fields;
  const [threads, startTicks] = [fields[17], fields[19]];
  if (startTicks === undefined) return undefined;
  // A process whose first thread has ended shows as a zombie while the others run.
  const zombie = state === 'Z' && Number(threads) <= 1;
  return { pid: parseInt(line), zombie, parent: Number(parent), group: Number(group), startTicks };
}

export function statOf(pid: number): ProcessStat | undefined {
  return parseStat(peek(`/proc/${pid}/stat`));
}

/** False if there was nobody to signal. A negative pid names a group. */
export function send(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}
