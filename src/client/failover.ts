// How every client finds the active one of a cluster's servers.
import http, { type ClientRequest } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { BackOff } from '../platform/retry.js';

export const PAUSES = { firstMs: 100, longestMs: 2000 };
/** Applies only while other servers are left to try. A frozen server accepts connections, but finishes no handshake. */
const CONNECT_LIMIT_MS = 3000;

/** One server gave no answer that counts. With `maybeApplied` the request went out, so a write may have been made. */
export class Miss extends Error {
  constructor(
    message: string,
    readonly maybeApplied: boolean,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

/** A server that is not active says so before it has done anything. A proxy cannot tell how far a request got. */
export function missOfStatus(status: number, said = 'it is not the active server'): Miss | undefined {
  if (status === 503) return new Miss(said, false);
  return status === 502 || status === 504 ? new Miss(`status ${status}`, true) : undefined;
}

export interface Server {
  readonly url: string;
  /** Whether another server has yet to be tried, so that a slow one is not worth waiting for. */
  readonly hasFallback: boolean;
}

export interface Call<Result> {
  /** Whether it does no harm if two servers get it. */
  readonly repeatable: boolean;
  readonly signal?: AbortSignal | undefined;
  /** Throws a `Miss` to go on to the next server. Any other error ends the call. */
  send(server: Server): Promise<Result>;
  /** The client's own error for a call that no server answered. `misses` holds each server's last. */
  failure(message: string, misses: Miss[]): Error;
}

/** Tries a cluster's servers in turn, beginning with the one that answered last. */
export class Failover {
  #preferred = 0;

  constructor(
    private readonly urls: readonly string[],
    private readonly rounds = 1,
  ) {}

  async call<Result>(call: Call<Result>): Promise<Result> {
    const { signal } = call;
    const count = this.urls.length;
    const misses = new Map<string, Miss>();
    const backOff = new BackOff(PAUSES);
    // Read once, since other calls move it while this one waits.
    const first = this.#preferred;
    for (let tried = 0; tried < this.rounds * count; tried++) {
      if (tried > 0 && tried % count === 0) await backOff.wait({ signal });
      signal?.throwIfAborted();
      const at = (first + tried) % count;
      const url = this.urls[at]!;
      try {
        const result = await call.send({ url, hasFallback: tried < count - 1 });
        this.#preferred = at;
        return result;
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof Miss)) throw error;
        if (this.#preferred === at) this.#preferred = (at + 1) % count;
        // Without any password that the URL holds.
        const shown = URL.canParse(url) ? new URL(url).origin : url;
        if (error.maybeApplied && !call.repeatable) {
          const doubt = 'the change may or may not have been made';
          throw call.failure(`no answer from ${shown} (${error.message}): ${doubt}`, [error]);
        }
        misses.set(shown, error);
      }
    }
    const where = [...misses].map(([url, miss]) => `${url} (${miss.message})`).join(' or ');
    throw call.failure(`cannot reach the server at ${where}`, [...misses.values()]);
  }
}

/** Begins a request. Until `isConnected`, nothing has been sent, so even a write may go to the next server. */
export function requestTo(
  { url, hasFallback }: Server,
  options: RequestOptions,
): { request: ClientRequest; isConnected: () => boolean } {
  const isSecure = url.startsWith('https:');
  const request = (isSecure ? https : http).request(url, options);
  let connected = false;
  request.on('socket', (socket) => {
    if (!socket.connecting) return void (connected = true);
    const giveUp = (): void => void request.destroy(new Error('no connection in 3 s'));
    const timer = hasFallback ? setTimeout(giveUp, CONNECT_LIMIT_MS) : undefined;
    request.once('close', () => clearTimeout(timer));
    socket.once(isSecure ? 'secureConnect' : 'connect', () => {
      connected = true;
      clearTimeout(timer);
    });
  });
  return { request, isConnected: () => connected };
}
