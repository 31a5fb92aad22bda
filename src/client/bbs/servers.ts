import { BbsError } from '../../model/errors.js';
import { causeOf } from '../../platform/errors.js';
import { BackOff } from '../../platform/retry.js';

export const PAUSES = { firstMs: 100, longestMs: 2000 };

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

export function connectionError(cause: unknown, maybeApplied: boolean): ConnectionError {
  const timedOut = cause instanceof BbsError && cause.type === 'Timeout';
  return new ConnectionError(causeOf(cause), { maybeApplied, timedOut, cause });
}

export function timeoutError(limitMs: number): BbsError {
  return new BbsError('Timeout', `no answer in ${limitMs} ms`);
}

/** The error for an HTTP status other than 200. */
export function statusError(status: number, url: URL): BbsError {
  // A server that is not active says so before it has done anything. A proxy cannot tell how far a request got.
  if (status === 503) return new ConnectionError('it is not the active server');
  if (status === 502 || status === 504) return new ConnectionError(`status ${status}`, { maybeApplied: true });
  if (status === 401) return new BbsError('Unauthorized', `${url.origin} wants a valid token or client certificate`);
  if (status === 403)
    return new BbsError('Unauthorized', `${url.origin} does not let this identity call ${url.pathname}`);
  return new BbsError('InvalidResponse', `${url.href} answered with status ${status}`);
}

function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new TypeError(`a server's URL starts with http:// or https://, unlike "${text}"`);
}

/** Tries a cluster's servers in turn, beginning with the one that answered last. */
export class Servers {
  readonly #urls: URL[];
  #preferred = 0;

  constructor(
    urls: readonly string[],
    private readonly rounds: number,
  ) {
    if (!Array.isArray(urls) || urls.length === 0) throw new TypeError('urls must be a list of at least one server');
    this.#urls = urls.map(parseUrl);
  }

  async attempt<Result>(
    request: { path: string; repeatable: boolean; signal: AbortSignal | undefined },
    send: (url: URL) => Promise<Result>,
  ): Promise<Result> {
    const { path, repeatable, signal } = request;
    const faults = new Map<string, ConnectionError>();
    const backOff = new BackOff(PAUSES);
    const first = this.#preferred;
    const count = this.#urls.length;
    for (let tried = 0; tried < this.rounds * count; tried++) {
      if (tried > 0 && tried % count === 0) await backOff.wait({ signal });
      signal?.throwIfAborted();
      const at = (first + tried) % count;
      const url = new URL(path, this.#urls[at]);
      try {
        const result = await send(url);
        this.#preferred = at;
        return result;
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof ConnectionError)) throw error;
        this.#preferred = (at + 1) % count;
        if (error.maybeApplied && !repeatable) {
          const text = `no answer from ${url.origin} (${error.message}): the change may or may not have been made`;
          throw new ConnectionError(text, { maybeApplied: true, timedOut: error.type === 'Timeout', cause: error });
        }
        faults.set(url.origin, error);
      }
    }
    const errors = [...faults.values()];
    const where = [...faults].map(([origin, error]) => `${origin} (${error.message})`).join(' or ');
    throw new ConnectionError(`cannot reach the server at ${where}`, {
      maybeApplied: errors.some((error) => error.maybeApplied),
      timedOut: errors.every((error) => error.type === 'Timeout'),
      cause: errors.at(-1),
    });
  }
}
