import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import type { SecureContext } from 'node:tls';

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export type Options = RequestOptions & { secureContext?: SecureContext };

/** A URL may hold a secret, so no error repeats it. */
export function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') throw new Error('the address is not an HTTP(S) URL');
  return url;
}

/** `options.timeout` limits the time to connect, and each silence after that. */
export function request(
  url: URL,
  options: Options,
  sendBody: (request: ClientRequest) => void = (outgoing) => outgoing.end(),
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const outgoing = (url.protocol === 'https:' ? https : http).request(url, { ...options, agent: false }, (incoming) =>
      resolve((response = incoming.on('error', () => {}))),
    );
    outgoing.on('error', reject).on('timeout', () => (response ?? outgoing).destroy(new Error('timed out')));
    sendBody(outgoing);
  });
}

/** Where the response sends its client, if anywhere. */
export function redirectIn({ statusCode, headers }: IncomingMessage): string | undefined {
  return REDIRECTS.has(statusCode!) ? headers.location : undefined;
}

/** Follows redirects. */
export async function get(
  address: string,
  headers: Record<string, string>,
  signal: AbortSignal,
  more?: Pick<Options, 'timeout' | 'secureContext'>,
): Promise<IncomingMessage> {
  let url = parseUrl(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await request(url, { headers, signal, ...more });
    const location = redirectIn(response);
    if (location === undefined) return response;
    response.destroy();
    url = parseUrl(location, url);
  }
  throw new Error(`stopped after ${MAX_REDIRECTS} redirects`);
}
