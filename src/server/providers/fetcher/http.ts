// GET from a registry or a mirror, and from wherever they point.
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import type * as z from 'zod';
import { isLoopbackHost } from '../../../platform/addresses.js';
import { causeOf, codeOf } from '../../../platform/errors.js';
import { retry } from '../../../platform/retry.js';
import { decodeText } from '../../../platform/text.js';

const LIMITS = { connectTimeout: 15_000, headersTimeout: 30_000, bodyTimeout: 30_000 };
const MAX_REDIRECTS = 10;
const MAX_DOCUMENT_BYTES = 8 * 2 ** 20;
const ATTEMPTS = 3;

/** Another attempt may succeed. */
class Unavailable extends Error {}

export interface Asking {
  /** Shown only to the origin that the request begins with. */
  readonly token?: string;
  /** Nothing else vouches for the answer, so it may not come over plain HTTP. */
  readonly needsTls?: boolean;
}

let direct: Dispatcher | undefined;
let proxied: Dispatcher | undefined;

function dispatcherFor({ hostname }: URL): Dispatcher {
  return isLoopbackHost(hostname) ? (direct ??= new Agent(LIMITS)) : (proxied ??= new EnvHttpProxyAgent(LIMITS));
}

/** Without the query, which in a link to a download often holds a signature that grants access. */
export const shown = ({ origin, pathname }: URL): string => origin + pathname;

function faultOf(error: unknown): string {
  if (codeOf(error)?.endsWith('_TIMEOUT')) return 'timed out';
  if (codeOf(error)?.startsWith('UND_ERR_')) return 'the connection was closed';
  const isUntrusted = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(codeOf(error) ?? '');
  return causeOf(error) + (isUntrusted ? '. To trust its CA, start the server with NODE_EXTRA_CA_CERTS.' : '');
}

export function linkFrom(base: URL, link: string): URL {
  const url = URL.canParse(link, base.href) ? new URL(link, base) : undefined;
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url;
  throw new Error(`${shown(base)} points to ${JSON.stringify(link.slice(0, 100))}, which is not an HTTP URL`);
}

async function* chunksOf(body: AsyncIterable<Buffer>, url: URL): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    throw new Unavailable(`${url.host} stopped sending: ${faultOf(error)}`);
  }
}

type Read<Result> = (chunks: AsyncIterable<Buffer>, url: URL) => Promise<Result>;

async function getOnce<Result>(first: URL, asking: Asking, read: Read<Result>): Promise<Result | undefined> {
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (asking.needsTls && url.protocol !== 'https:') throw new Error(`${shown(url)} is not an https:// URL`);
    const token = url.origin === first.origin ? asking.token : undefined;
    const sent = { 'user-agent': 'skep', ...(token && { authorization: `Bearer ${token}` }) };
    const { statusCode, headers, body } = await request(url, { headers: sent, dispatcher: dispatcherFor(url) }).catch(
      (error: unknown) => Promise.reject(new Unavailable(`cannot reach ${url.host}: ${faultOf(error)}`)),
    );
    if (statusCode === 200) return read(chunksOf(body, url), url);
    body.on('error', () => {}).destroy();
    if (statusCode === 404) return undefined;
    if (Math.floor(statusCode / 100) === 3 && typeof headers.location === 'string') {
      url = linkFrom(url, headers.location);
      continue;
    }
    const answer = `${shown(url)} answers with ${statusCode}`;
    if (statusCode === 429 || statusCode >= 500) throw new Unavailable(answer);
    const isAboutToken = asking.needsTls && (statusCode === 401 || statusCode === 403);
    const advice = token ? 'It refuses the token in' : 'If it needs a token, put that in';
    throw new Error(isAboutToken ? `${answer}. ${advice} the setting providers.tokens.` : answer);
  }
  throw new Error(`${shown(first)} redirects more than ${MAX_REDIRECTS} times`);
}

/** Undefined if there is no such thing. `read` runs anew for each attempt, with the URL that answered. */
export function get<Result>(url: URL, asking: Asking, read: Read<Result>): Promise<Result | undefined> {
  return retry(() => getOnce(url, asking, read), {
    pauses: { firstMs: 250, longestMs: 1000 },
    shouldRetry: (error, { attempts }) => error instanceof Unavailable && attempts < ATTEMPTS,
  });
}

async function readAll(chunks: AsyncIterable<Buffer>, url: URL): Promise<Buffer> {
  const all: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    if ((bytes += chunk.length) > MAX_DOCUMENT_BYTES) throw new Error(`${shown(url)} is larger than 8 MiB`);
    all.push(chunk);
  }
  return Buffer.concat(all);
}

export async function getFile(url: URL): Promise<Buffer> {
  const file = await get(url, {}, readAll);
  if (!file) throw new Error(`${shown(url)} answers with 404`);
  return file;
}

/** The links in a document count from its `url`, which redirects may have changed. */
export function getJson<Document>(
  first: URL,
  token: string | undefined,
  form: z.ZodType<Document>,
): Promise<{ document: Document; url: URL } | undefined> {
  return get(first, { token, needsTls: true }, async (chunks, url) => {
    const text = decodeText(await readAll(chunks, url));
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch {
      throw new Error(`${shown(url)} does not answer with JSON`);
    }
    const { data, error } = form.safeParse(json);
    if (!error) return { document: data, url };
    const { path, message } = error.issues[0]!;
    throw new Error(`${shown(url)} does not follow the protocol: ${[path.join('.'), message].join(': ')}`);
  });
}
