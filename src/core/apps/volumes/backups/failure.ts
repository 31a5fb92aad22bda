import * as z from 'zod';
import { shown } from '../../../shown.js';
import { endOfWait, isoTime, nsOf } from '../../../time.js';

/** The last of `count` failures in a row, of which the first was at `since`. */
export const failure = z.object({ cause: z.string(), at: z.iso.datetime(), since: z.iso.datetime(), count: z.int() });
export type Failure = z.infer<typeof failure>;

export interface Retries {
  readonly firstNs: bigint;
  readonly longestNs: bigint;
}

export function failedAgain(before: Failure | undefined, cause: string, nowNs: bigint): Failure {
  const at = isoTime(nowNs);
  return { cause: shown(cause), at, since: before?.since ?? at, count: (before?.count ?? 0) + 1 };
}

export function retryAtNs({ at, count }: Failure, { firstNs, longestNs }: Retries, nowNs: bigint): bigint {
  const waitNs = firstNs << BigInt(Math.min(count - 1, 30));
  return endOfWait(nsOf(at), waitNs < longestNs ? waitNs : longestNs, nowNs);
}
