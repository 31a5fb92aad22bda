export const MILLISECOND_NS = 1_000_000n;
export const SECOND_NS = 1000n * MILLISECOND_NS;
export const MINUTE_NS = 60n * SECOND_NS;
export const HOUR_NS = 60n * MINUTE_NS;
export const DAY_NS = 24n * HOUR_NS;

/** In whole milliseconds. */
export function msOf(ns: bigint): number {
  return Number(ns / MILLISECOND_NS);
}

export function isoTime(ns: bigint): string {
  return new Date(msOf(ns)).toISOString();
}

/** For a message: `2027-01-15 08:00 UTC`. */
export function formatTime(time: string): string {
  return `${time.slice(0, 16).replace('T', ' ')} UTC`;
}

/** NTP may step a clock back a little, and that does not count as setting it back. */
const CLOCK_SLACK_NS = 2n * SECOND_NS;

export function nsOf(time: string): bigint {
  return BigInt(Date.parse(time)) * MILLISECOND_NS;
}

/** Whether a time of the past was read off a clock that has since been set back. */
export function isAhead(pastNs: bigint, nowNs: bigint): boolean {
  return pastNs > nowNs + CLOCK_SLACK_NS;
}

/** When a wait is over. One that began on a clock that ran ahead is over now, or it would last until that time came. */
export function endOfWait(sinceNs: bigint, waitNs: bigint, nowNs: bigint): bigint {
  return isAhead(sinceNs, nowNs) ? nowNs : sinceNs + waitNs;
}

export function hasWaited(sinceNs: bigint, waitNs: bigint, nowNs: bigint): boolean {
  return endOfWait(sinceNs, waitNs, nowNs) <= nowNs;
}
