// An app's HTTP check, which never leaves its instance. Following a redirect to the public address would ask whichever
// version is serving there.
import type { IncomingMessage } from 'node:http';
import { parseUrl, redirectIn, request } from '../transfer/http.js';

const MAX_REDIRECTS = 10;

export interface AppHosts {
  /** The `Host` of the first request, or empty for the instance's address. */
  first: string;
  /** Those of its routes. One may begin with `*.`. */
  routed: readonly string[];
}

function isAmong(hosts: readonly string[], { hostname }: URL): boolean {
  const name = hostname.replace(/\.$/, '');
  return hosts.some((host) => (host.startsWith('*.') ? name.endsWith(host.slice(1)) : name === host));
}

/** Resolves to the last response, which is a redirect only if that leads to a host that is not the app's. */
export async function askInstance(
  address: URL,
  { first, routed }: AppHosts,
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  let asked = new URL(`https://${first || address.host}${address.pathname}${address.search}`);
  const own = [...routed, asked.hostname, address.hostname, 'localhost'];
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await request(address, {
      path: asked.pathname + asked.search,
      headers: { ...headers, host: asked.host, 'x-forwarded-proto': asked.protocol.slice(0, -1) },
      signal,
    });
    const location = redirectIn(response);
    if (location === undefined) return response;
    response.destroy();
    asked = parseUrl(location, asked);
    if (!isAmong(own, asked)) return response;
  }
  throw new Error(`stopped after ${MAX_REDIRECTS} redirects`);
}

export function isPass(response: IncomingMessage): boolean {
  return Math.floor(response.statusCode! / 100) === 2 || redirectIn(response) !== undefined;
}
