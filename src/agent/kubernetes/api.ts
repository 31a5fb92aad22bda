// The few REST calls that the agent makes. The official client needs a newer Node than skep does.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { untilAborted } from '../../platform/abort.js';
import { causeOf } from '../../platform/errors.js';
import { splitLines } from '../../platform/lines.js';
import type { Cluster } from './credentials.js';

const SILENCE_LIMIT_MS = 30_000;
const KEEP_ALIVE_MS = 15_000;
const MAX_BODY_BYTES = 64 * 1024 * 1024;

/** The API server answered with a refusal. */
export class KubernetesError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface Request {
  readonly path: string;
  readonly signal: AbortSignal;
  readonly patch?: { readonly type: 'json-patch' | 'merge-patch' | 'strategic-merge-patch'; readonly body: unknown };
  readonly silenceLimitMs?: number;
}

async function textOf(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw new Error("the API server's answer is larger than 64 MiB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function* jsonLinesOf<Line>(response: IncomingMessage): AsyncGenerator<Line> {
  for await (const line of splitLines(response)) if (line !== '') yield JSON.parse(line) as Line;
}

async function refusalIn(response: IncomingMessage): Promise<KubernetesError> {
  const status = response.statusCode ?? 0;
  let said = await textOf(response);
  try {
    said = (JSON.parse(said) as { message?: string }).message ?? said;
  } catch {
    // A gateway, or a path that the server does not know, answers in plain text.
  }
  // Of a value with the wrong type it quotes the whole patched object first, and gives the cause last.
  const brief = said.length > 600 ? `${said.slice(0, 200)} … ${said.slice(-400)}` : said;
  return new KubernetesError(status, `Kubernetes answered ${status}: ${brief.trim()}`);
}

export class KubernetesApi {
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(private readonly cluster: Cluster) {
    this.#transport = cluster.server.protocol === 'https:' ? https : http;
    this.#agent = new this.#transport.Agent({ keepAlive: true, maxFreeSockets: 2, timeout: SILENCE_LIMIT_MS });
  }

  async call<Result>(request: Request): Promise<Result> {
    return JSON.parse(await textOf(await this.#open(request))) as Result;
  }

  /** Resolves when the server has accepted the request. */
  async lines<Line>(request: Request): Promise<AsyncIterable<Line>> {
    const response = await this.#open(request);
    // A watch may be quiet for minutes, so only TCP can tell that the server's machine has gone.
    response.socket.setKeepAlive(true, KEEP_ALIVE_MS);
    return jsonLinesOf<Line>(response);
  }

  async #open(request: Request): Promise<IncomingMessage> {
    let response = await this.#send(request);
    if (response.statusCode === 401 && this.cluster.unauthorized) {
      response.resume();
      this.cluster.unauthorized();
      response = await this.#send(request);
    }
    if (response.statusCode !== 200) throw await refusalIn(response);
    return response;
  }

  async #send({ path, signal, patch, silenceLimitMs = SILENCE_LIMIT_MS }: Request): Promise<IncomingMessage> {
    const { server, tls } = this.cluster;
    // A credential plugin serves many requests, so it runs on when one of them is aborted.
    const { headers, cert, key } = await untilAborted(this.cluster.credentials(), signal);
    const options = {
      ...tls,
      cert,
      key,
      agent: this.#agent,
      method: patch ? 'PATCH' : 'GET',
      path: server.pathname.replace(/\/$/, '') + path,
      headers: {
        ...headers,
        accept: 'application/json',
        'user-agent': 'skep-agent',
        ...(patch && { 'content-type': `application/${patch.type}+json` }),
      },
      signal,
    };
    try {
      return await new Promise((resolve, reject) => {
        const request = this.#transport.request(server, options, resolve).on('error', reject);
        request.setTimeout(silenceLimitMs, () => request.destroy(new Error(`no answer in ${silenceLimitMs / 1000} s`)));
        request.end(patch && JSON.stringify(patch.body));
      });
    } catch (cause) {
      throw new Error(`cannot reach Kubernetes at ${server.origin}: ${causeOf(cause)}`, { cause });
    }
  }
}
