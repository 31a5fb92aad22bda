import { Cron } from 'croner';
import { patternOf } from './cron-line.js';

export interface Schedule {
  cron: string;
  /** Default: UTC. */
  timezone?: string;
}

const DAY_MS = 86_400_000;
const MAX_KEPT_ZONES = 1000;
const clocks = new Map<string, Intl.DateTimeFormat>();

/** Throws if the zone is unknown. */
function clockIn(timeZone: string): Intl.DateTimeFormat {
  if (clocks.size >= MAX_KEPT_ZONES) clocks.clear();
  if (!clocks.has(timeZone))
    clocks.set(timeZone, new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }));
  return clocks.get(timeZone)!;
}

function offsetMs(timezone: string, atMs: number): number {
  if (timezone === 'UTC') return 0;
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(clockIn(timezone).format(atMs)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** Times as a wall clock shows them, written as if they were UTC. */
function wallTimes(cron: string): (afterMs: number) => number | undefined {
  const pattern = new Cron(cron, { utcOffset: 0 });
  return (afterMs) => pattern.nextRun(new Date(afterMs))?.getTime();
}

export function isTimezone(name: string): boolean {
  try {
    // Versions of Node differ in whether they take an offset for a zone.
    return /^[a-z]/i.test(name) && Boolean(clockIn(name));
  } catch {
    return false;
  }
}

/** The first moment, after `fromMs` and up to `toMs`, with another offset than `fromMs` has. */
function clockChangeMs(timezone: string, fromMs: number, toMs: number): number {
  const offset = offsetMs(timezone, fromMs);
  while (toMs - fromMs > 1) {
    const middle = Math.floor((fromMs + toMs) / 2);
    if (offsetMs(timezone, middle) === offset) fromMs = middle;
    else toMs = middle;
  }
  return toMs;
}

/**
 * Gives the first time of a schedule after any moment. A line that names its hours follows the wall clock: a time that
 * a clock change repeats comes once, and one that it skips comes at the change. A line for every hour follows real time.
 */
export function timesOf({ cron, timezone = 'UTC' }: Schedule): (afterMs: number) => number | undefined {
  const pattern = patternOf(cron);
  const nextWall = wallTimes(pattern);
  const isHourly = pattern.toLowerCase() === '@hourly' || ['*', '0-23/1'].includes(pattern.split(' ')[2] ?? '');

  function momentsOf(wallMs: number): number[] {
    const [before, after] = [offsetMs(timezone, wallMs - DAY_MS), offsetMs(timezone, wallMs + DAY_MS)];
    if (before === after) return [wallMs - before];
    const moments = [wallMs - before, wallMs - after].filter((ms) => ms + offsetMs(timezone, ms) === wallMs);
    if (isHourly) return moments;
    return [moments[0] ?? clockChangeMs(timezone, wallMs - after, wallMs - before)];
  }

  function firstFrom(wallMs: number | undefined, afterMs: number): number | undefined {
    while (wallMs !== undefined && (wallMs = nextWall(wallMs)) !== undefined) {
      const moment = momentsOf(wallMs).find((ms) => ms > afterMs);
      if (moment !== undefined) return moment;
    }
    return undefined;
  }

  return (afterMs) => {
    const offset = offsetMs(timezone, afterMs);
    const next = firstFrom(afterMs + offset, afterMs);
    const laterMs = Math.min(next ?? afterMs, afterMs + DAY_MS);
    const later = offsetMs(timezone, laterMs);
    if (!isHourly || later >= offset) return next;
    // The clock goes back before then, and so shows earlier times again.
    const changeMs = clockChangeMs(timezone, afterMs, laterMs);
    return nextWall(changeMs + later - 1)! - later;
  };
}
