// HTTP to registries, their token services and wherever they redirect.
import type { Readable } from 'node:stream';
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import * as z from 'zod';
import { isLoopbackHost } from '../../../../platform/addresses.js';
import { type Clock, wallTimeMs } from '../../../../platform/clock.js';
import { causeOf, codeOf } from '../../../../platform/errors.js';
import { parseUrl } from '../../../transfer/http.js';

/** A mirror may fetch a whole layer before it sends the first byte. */
const LIMITS = { connectTimeout: 30_000, headersTimeout: 300_000, bodyTimeout: 120_000 };
const MAX_REDIRECTS = 10;
const MAX_DOCUMENT_BYTES = 8 * 2 ** 20;
const MAX_MESSAGE_CHARACTERS = 400;

export type Response = Dispatcher.ResponseData;

/** On whose behalf a registry is asked. */
export interface Call {
  signal: AbortSignal;
  /** When the signal aborts at the latest, on the monotonic clock. No wait begins that would last longer. */
  deadlineMs: number;
  say(line: string): void;
}

export interface Request {
  method?: 'GET' | 'HEAD' | 'POST' | 'PUT';
  headers?: Record<string, string>;
  /** A function opens it, once for each attempt. */
  body?: string | (() => Readable);
  /** Shown only to the origin that the request begins with. */
  authorization?: string;
}

/** The registry gave no answer about the image, so what it said earlier may still hold. */
export class Unavailable extends Error {}

const complaint = z.object({
  errors: z.array(z.object({ message: z.string() })).optional(),
  details: z.string().optional(),
  error_description: z.string().optional(),
  message: z.string().optional(),
});

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Docker takes a proxy without a scheme too. */
function proxyAddress(): string {
  const written = process.env.HTTPS_PROXY || process.env.https_proxy || '';
  const address = written === '' || written.includes('://') ? written : `http://${written}`;
  if (address !== '' && !URL.canParse(address)) throw new Error('HTTPS_PROXY is not of the form http://HOST:PORT');
  return address;
}

function faultOf(error: unknown): string {
  if (codeOf(error)?.endsWith('_TIMEOUT')) return 'timed out';
  return codeOf(error) === 'UND_ERR_SOCKET' ? 'the connection was closed' : causeOf(error);
}

export function discard({ body }: Response): void {
  body.on('error', () => {}).destroy();
}

export class RegistryClient {
  readonly #direct = new Agent(LIMITS);
  #proxied: Dispatcher | undefined;

  constructor(readonly clock: Clock) {}

  /** Follows redirects. `registry` is the origin of the one that led here. */
  async send(registry: URL, first: URL, sent: Request, { signal }: Call): Promise<Response> {
    const { method = 'GET', authorization, body } = sent;
    for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const isLocal = isLoopbackHost(url.hostname);
      if (url.protocol === 'http:' && !(isLocal && isLoopbackHost(registry.hostname))) {
        throw new Error(`the registry ${registry.host} points to ${url.origin}, but plain HTTP is for loopback only`);
      }
      const isTrusted = url.origin === first.origin;
      const headers = { 'user-agent': 'skep', ...sent.headers, ...(authorization && isTrusted && { authorization }) };
      const dispatcher = isLocal ? this.#direct : this.#outward();
      const content = isTrusted ? body : undefined;
      const options = {
        method,
        headers,
        body: typeof content === 'function' ? content() : content,
        signal,
        dispatcher,
      };
      const response = await request(url, options).catch((cause: unknown) => {
        const proxy = !isLocal && proxyAddress() ? ' (HTTPS_PROXY is set)' : '';
        throw new Unavailable(`cannot reach the registry at ${url.host}${proxy}: ${faultOf(cause)}`, { cause });
      });
      const { location } = response.headers;
      if (Math.floor(response.statusCode / 100) !== 3 || typeof location !== 'string') return response;
      discard(response);
      url = parseUrl(location, url);
    }
    throw new Error(`the registry ${registry.host} redirected more than ${MAX_REDIRECTS} times`);
  }

  /** How long a response asks to be left alone, if it says. */
  retryAfterMs({ headers }: Response): number | undefined {
    const text = String(headers['retry-after']).trim();
    const ms = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - wallTimeMs(this.clock);
    return Number.isNaN(ms) ? undefined : Math.max(0, ms);
  }

  close(): void {
    for (const dispatcher of [this.#direct, this.#proxied]) dispatcher?.destroy().catch(() => {});
  }

  #outward(): Dispatcher {
    return (this.#proxied ??= new EnvHttpProxyAgent({ ...LIMITS, httpProxy: '', httpsProxy: proxyAddress() }));
  }
}

export async function* chunksOf({ body }: Response, host: string): AsyncGenerator<Buffer> {
  try {
    yield* body as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new Unavailable(`the registry ${host} stopped sending: ${faultOf(cause)}`, { cause });
  }
}

export async function readAll(response: Response, host: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunksOf(response, host)) {
    bytes += chunk.length;
    if (bytes > MAX_DOCUMENT_BYTES) throw new Error(`the registry ${host} sent a document of over 8 MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** What the registry says about a refusal, as one line. It is empty for a web page. */
export async function messageIn(response: Response, host: string): Promise<string> {
  const text = (await readAll(response, host).catch(() => '')).toString().trim();
  const { errors, details, error_description: description, message } = complaint.safeParse(jsonIn(text)).data ?? {};
  const said = errors?.map((error) => error.message).join('; ') ?? details ?? description ?? message;
  const line = (said ?? (/^[<{]/.test(text) ? '' : text)).slice(0, MAX_MESSAGE_CHARACTERS);
  return line.replaceAll(/[\s\p{Cc}]+/gu, ' ').trim();
}
