import type { Subject } from '../api/overview.js';

const numbers = new Intl.NumberFormat('en');

export const number = (value: number): string => numbers.format(value);
export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export function size(megabytes: number): string {
  const power = Math.min(3, Math.max(0, Math.floor(Math.log2(megabytes || 1) / 10)));
  const amount = megabytes / 1024 ** power;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${['MB', 'GB', 'TB', 'PB'][power]}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export const clockTime = (time: number | string): string => new Date(time).toTimeString().slice(0, 'hh:mm:ss'.length);

/** Without the escape sequences that colour a terminal. */
export function plain(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-9;?]*[A-Za-z]|\r/g, '');
}

export function subjectName({ app, name, processGuid, taskGuid, cellId }: Subject): string | undefined {
  if (app) return name ? `${app}/${name}` : app;
  return processGuid ?? taskGuid ?? cellId;
}
