import { UNAVAILABLE } from '../../core/certificates/orders.js';

/** Its message is in the CA's words, and its type is ACME's, such as `dns`. */
export class CaError extends Error {
  constructor(
    readonly type: string,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export interface Trouble {
  readonly type?: unknown;
  readonly detail?: unknown;
  readonly subproblems?: readonly Trouble[];
}

/** A problem document of RFC 8555. The CA's own faults are no verdict on the order. */
export function errorOf(trouble: Trouble | undefined, otherwise: string, retryAfterMs?: number): CaError {
  const { type, detail } = trouble?.subproblems?.[0] ?? trouble ?? {};
  const name = typeof type === 'string' ? type.replace(/.*:/, '') : UNAVAILABLE;
  const isVerdict = name !== 'serverInternal' && name !== 'badNonce';
  return new CaError(isVerdict ? name : UNAVAILABLE, typeof detail === 'string' ? detail : otherwise, retryAfterMs);
}
