import { BbsError } from '../../model/errors.js';
import { causeOf } from '../../platform/errors.js';
import { Miss, missOfStatus } from '../failover.js';

/** No server gave an answer, or a stream broke. Its type is `Timeout` or `UnknownError`. */
export class ConnectionError extends BbsError {
  override name = 'ConnectionError';
  /** The request went out, so a write may have been made. */
  readonly maybeApplied: boolean;

  constructor(message: string, facts: { maybeApplied?: boolean; timedOut?: boolean; cause?: unknown } = {}) {
    super(facts.timedOut ? 'Timeout' : 'UnknownError', message, { cause: facts.cause });
    this.maybeApplied = facts.maybeApplied ?? false;
  }
}

export function isTimeout(error: unknown): boolean {
  return error instanceof BbsError && error.type === 'Timeout';
}

export function missOf(cause: unknown, maybeApplied: boolean): Miss {
  return new Miss(causeOf(cause), maybeApplied, cause);
}

export function connectionError(message: string, misses: Miss[]): ConnectionError {
  return new ConnectionError(message, {
    maybeApplied: misses.some((miss) => miss.maybeApplied),
    timedOut: misses.every((miss) => isTimeout(miss.cause)),
    cause: misses.at(-1),
  });
}

export function timeoutError(limitMs: number): BbsError {
  return new BbsError('Timeout', `no answer in ${limitMs} ms`);
}

/** The error for an HTTP status other than 200. */
export function statusError(status: number, url: URL): BbsError | Miss {
  if (status === 401) return new BbsError('Unauthorized', `${url.origin} wants a valid token or client certificate`);
  if (status === 403)
    return new BbsError('Unauthorized', `${url.origin} does not let this identity call ${url.pathname}`);
  return missOfStatus(status) ?? new BbsError('InvalidResponse', `${url.href} answered with status ${status}`);
}
