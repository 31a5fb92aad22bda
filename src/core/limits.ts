import { MAX_INSTANCES } from '../manifest/limits.js';
import { refuse, type Refused } from './decision.js';

const MAX_NAME_CHARACTERS = 255;
const MAX_REASON_BYTES = 1024;
const CUT_MARK = '(truncated)';

/** Refuses the first of these fields that is longer than Diego's database would hold. */
export function refuseLong(fields: Record<string, string>, limit = MAX_NAME_CHARACTERS): Refused | undefined {
  for (const name in fields) {
    const text = fields[name]!;
    if (text.length > limit && (text.length > 2 * limit || [...text].length > limit)) {
      return refuse('InvalidRequest', `${name} is longer than ${limit} characters`);
    }
  }
  return undefined;
}

export function refuseTooMany(instances: number): Refused | undefined {
  if (instances <= MAX_INSTANCES) return undefined;
  return refuse('InvalidRequest', `${instances} instances are more than the limit of ${MAX_INSTANCES} in one LRP`);
}

/** A crash, placement or failure reason as it is stored. */
export function shortReason(reason: string): string {
  if (Buffer.byteLength(reason) < MAX_REASON_BYTES) return reason;
  const { read } = new TextEncoder().encodeInto(reason, new Uint8Array(MAX_REASON_BYTES - CUT_MARK.length));
  return reason.slice(0, read) + CUT_MARK;
}
