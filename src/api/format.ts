// Sizes and times as people read them, the same in commands, the dashboard and messages. A manifest accepts each form.
import type { ServiceStatus } from './apps/status.js';

const MB = 2 ** 20;
const SIZE_UNITS = ['B', 'KB', 'MB', 'GB', 'TB', 'PB'];
const TIME_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** Rounded: `512B`, `1.5MB`, `256MB`. Every unit is a power of 1024. */
export function formatBytes(bytes: number): string {
  let [amount, power] = [bytes, 0];
  for (; Math.round(amount) >= 1024 && power < SIZE_UNITS.length - 1; power++) amount /= 1024;
  return `${Number(amount.toFixed(amount < 100 ? 1 : 0))}${SIZE_UNITS[power]}`;
}

export function formatMb(megabytes: number): string {
  return megabytes === 0 ? '0MB' : formatBytes(megabytes * MB);
}

/** For sizes that stand side by side, where rounding could make two of them look the same. */
export function exactMb(megabytes: number): string {
  return `${megabytes}MB`;
}

/** Rounded down to its largest unit: `59s`, `3m`, `47h`, `2d`. */
export function formatSpan(ms: number): string {
  const [unit, size] = TIME_UNITS.find(([unit, size]) => ms >= (unit === 'd' ? 2 * size : size)) ?? ['s', 1000];
  return `${Math.floor(Math.max(0, ms) / size)}${unit}`;
}

/** In the largest unit that loses nothing: `250ms`, `90s`, `10m`. */
export function exactSpan(ms: number): string {
  if (ms === 0) return '0s';
  const [unit, size] = TIME_UNITS.find(([, size]) => ms % size === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}

export function formatNumber(number: number): string {
  return number.toLocaleString('en-US');
}

/** `1 cell`, `1,200 cells`. */
export function count(number: number, noun: string): string {
  return `${formatNumber(number)} ${noun}${number === 1 ? '' : 's'}`;
}

const twoDigits = (number: number): number => (number < 10 ? Number(number.toPrecision(2)) : Math.round(number));

/** `0.017`, `2.5`, `1,200`. */
export function formatRate(perSecond: number): string {
  return formatNumber(twoDigits(perSecond));
}

/** `0%`, `0.25%`, `12%`. */
export function formatShare(part: number, whole: number): string {
  return `${twoDigits((100 * part) / whole)}%`;
}

/** `0.5ms`, `120ms`, `2.5s`. */
export function formatLatency(ms: number): string {
  return ms < 1000 ? `${twoDigits(ms)}ms` : `${twoDigits(ms / 1000)}s`;
}

export function describeAutoscale({ min, max, cpuPercent }: Record<'min' | 'max' | 'cpuPercent', number>): string {
  return `${min} to ${max}, for ${cpuPercent}% CPU`;
}

/** What decides a service's number of instances, unless that is fixed. */
export function describeScaling({
  perCell,
  autoscale,
}: Pick<ServiceStatus, 'perCell' | 'autoscale'>): string | undefined {
  if (!autoscale) return perCell ? 'runs once on each cell' : undefined;
  const bounds = `from ${describeAutoscale(autoscale)}`;
  return autoscale.paused ? `was scaled by hand; the next apply lets it scale ${bounds}` : `scales ${bounds}`;
}
