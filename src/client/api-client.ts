import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type * as z from 'zod';
import { type Endpoint, takesJsonBody } from '../api/endpoint.js';
import { causeOf } from '../platform/errors.js';
import { splitLines } from '../platform/lines.js';
import { Failover, Miss, missOfStatus, requestTo, type Server } from './failover.js';
import { connectionFault } from './identity/connection-fault.js';
import { authorizationOf, type Target } from './target.js';

/** Streams carry a blank line more often than this, so silence means a dead server for them too. */
const SILENCE_LIMIT_MS = 30_000;

/** The server answered with a refusal. `type` is a BBS error type where one fits, such as `ResourceNotFound`. */
export class ApiError extends Error {
  override name = 'ApiError';

  constructor(
    readonly status: number,
    readonly type: string,
    message: string,
  ) {
    super(message);
  }
}

/** No server answered, or the connection broke. A write may or may not have been made. */
export class UnreachableError extends Error {
  override name = 'UnreachableError';
}

export interface CallOptions {
  signal?: AbortSignal;
  /** Opens the body of an upload, once for each server that is tried. */
  body?: () => Readable;
}

/** The failure of a call to skep's own routes. */
export function unreachable(message: string): UnreachableError {
  return new UnreachableError(`${message}. Check that it runs, and --server.`);
}

function locate(endpoint: Endpoint, input: object): { path: string; json?: string } {
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = endpoint.path.replace(/:(\w+)/g, (_, name: string) => {
    const value = String(fields.get(name));
    fields.delete(name);
    return encodeURIComponent(value);
  });
  if (takesJsonBody(endpoint)) return { path, json: JSON.stringify(Object.fromEntries(fields)) };
  const query = new URLSearchParams([...fields].map(([name, value]): [string, string] => [name, String(value)]));
  return { path: query.size > 0 ? `${path}?${query.toString()}` : path };
}

export async function refusalIn(response: IncomingMessage, url: string): Promise<ApiError> {
  const status = response.statusCode ?? 0;
  try {
    const { error } = JSON.parse(await text(response)) as { error: { type: string; message: string } };
    const hint = status === 404 && error.type === 'RouterError' ? `: ${url} may run an older skep, so upgrade it` : '';
    return new ApiError(status, error.type, error.message + hint);
  } catch {
    return new ApiError(status, 'InvalidResponse', `${url} answered with status ${status}: is it a skep server?`);
  }
}

interface Answer {
  url: string;
  response: IncomingMessage;
}

/** A web app answers any path with status 200, and a router's address is easily taken for the server's. */
function parseJson(body: string, { url, response }: Answer): unknown {
  try {
    return JSON.parse(body);
  } catch (error) {
    if (response.headers['content-type']?.includes('json')) throw error;
    throw new ApiError(200, 'InvalidResponse', `${url} did not answer in JSON: is it a skep server?`);
  }
}

/** Calls skep's own routes, on whichever of the target's servers is active. */
export class ApiClient {
  readonly #servers: Failover;

  constructor(readonly target: Target) {
    this.#servers = new Failover(target.urls);
  }

  async call<Input extends z.ZodType, Output extends z.ZodType>(
    endpoint: Endpoint<Input, Output>,
    input: z.output<Input>,
    options?: CallOptions,
  ): Promise<z.output<Output>> {
    const answer = await this.#open(endpoint, input, options);
    const body = await text(answer.response).catch((cause: unknown) => this.#broken(cause, options));
    return parseJson(body, answer) as z.output<Output>;
  }

  async *lines<Input extends z.ZodType, Output extends z.ZodType>(
    endpoint: Endpoint<Input, Output>,
    input: z.output<Input>,
    options?: CallOptions,
  ): AsyncGenerator<z.output<Output>> {
    const answer = await this.#open(endpoint, input, options);
    try {
      for await (const line of splitLines(answer.response))
        if (line !== '') yield parseJson(line, answer) as z.output<Output>;
    } catch (cause) {
      if (cause instanceof ApiError) throw cause;
      this.#broken(cause, options);
    }
  }

  /** Resolves to a successful response, whose body the caller reads. */
  async open<Input extends z.ZodType>(
    endpoint: Endpoint<Input>,
    input: z.output<Input>,
    options?: CallOptions,
  ): Promise<IncomingMessage> {
    return (await this.#open(endpoint, input, options)).response;
  }

  async #open(endpoint: Endpoint, input: unknown, options: CallOptions = {}): Promise<Answer> {
    const { url, response } = await this.#servers.call({
      repeatable: endpoint.method === 'GET',
      signal: options.signal,
      send: async (server) => {
        const response = await this.#send(server, endpoint, input as object, options);
        const status = response.statusCode ?? 0;
        if (missOfStatus(status)) throw missOfStatus(status, (await refusalIn(response, server.url)).message)!;
        return { url: server.url, response };
      },
      failure: unreachable,
    });
    if (response.statusCode !== 200) throw await refusalIn(response, url);
    return { url, response };
  }

  #send(server: Server, endpoint: Endpoint, input: object, { signal, body }: CallOptions): Promise<IncomingMessage> {
    const { path, json } = locate(endpoint, input);
    const headers = {
      ...authorizationOf(this.target),
      'content-type': body ? 'application/octet-stream' : 'application/json',
    };
    const options = { ...this.target.tls, method: endpoint.method, path, headers, signal, timeout: SILENCE_LIMIT_MS };
    return new Promise((resolve, reject) => {
      const { request, isConnected } = requestTo(server, options);
      let response: IncomingMessage | undefined;
      request.on('response', (answer) => {
        resolve((response = answer));
        // The rest of an upload that has been refused is not worth sending.
        if (body) answer.once('end', () => request.writableEnded || request.destroy());
      });
      // A reader who pauses, as a pager does, is no silence of the server's.
      request.on('socket', (socket) => {
        const onTimeout = (): void =>
          void (response?.readableLength
            ? socket.setTimeout(SILENCE_LIMIT_MS)
            : request.destroy(new Error('no answer in 30 s')));
        socket.on('timeout', onTimeout);
        request.once('close', () => socket.off('timeout', onTimeout));
      });
      request.on('error', (cause) =>
        reject(new Miss(connectionFault(server.url, cause, this.target), isConnected(), cause)),
      );
      if (!body) return void request.end(json);
      const source = body().on('error', (error) => request.destroy(error));
      source.pipe(request.on('close', () => source.destroy()));
    });
  }

  #broken(cause: unknown, options: CallOptions | undefined): never {
    options?.signal?.throwIfAborted();
    throw new UnreachableError(`lost the connection to the server: ${causeOf(cause)}`, { cause });
  }
}
