export const MILLISECOND_NS = 1_000_000n;
export const SECOND_NS = 1000n * MILLISECOND_NS;
export const MINUTE_NS = 60n * SECOND_NS;

export function isoTime(ns: bigint): string {
  return new Date(Number(ns / MILLISECOND_NS)).toISOString();
}
