// What an instance is told of where a request came from.
import { type BlockList, isIP } from 'node:net';
import type { RequestHead } from './head.js';

export interface Origin {
  readonly address: string;
  readonly scheme: 'http' | 'https';
  /** It is a balancer whose forwarding headers are to be believed. */
  readonly isTrusted: boolean;
}

export function isAmong(address: string, proxies: BlockList | undefined): boolean {
  return proxies !== undefined && isIP(address) > 0 && proxies.check(address, address.includes(':') ? 'ipv6' : 'ipv4');
}

/** The scheme that the user's own request had. */
export function schemeOf({ fields }: RequestHead, { scheme, isTrusted }: Origin): Origin['scheme'] {
  const stated = isTrusted ? fields.stated?.proto?.toLowerCase() : undefined;
  if (stated === 'https' || stated === 'wss') return 'https';
  return stated === 'http' || stated === 'ws' ? 'http' : scheme;
}

/** The nearest address on the request's way that is not a trusted balancer's. */
export function clientOf({ fields }: RequestHead, origin: Origin, proxies: BlockList | undefined): string {
  if (!origin.isTrusted) return origin.address;
  const way = fields.forwardedFor.split(',').flatMap((address) => address.trim() || []);
  return way.findLast((address) => !isAmong(address, proxies)) ?? way[0] ?? origin.address;
}

export function forwardingLines(request: RequestHead, origin: Origin): string {
  const { authority, fields } = request;
  const stated = origin.isTrusted ? fields.stated : undefined;
  const scheme = schemeOf(request, origin);
  const ownPort = stated?.host ? /:(\d+)$/.exec(stated.host)?.[1] : request.port;
  const port = stated?.port || ownPort || (scheme === 'https' ? '443' : '80');
  return (
    `X-Forwarded-For: ${fields.forwardedFor}${origin.address}\r\nX-Forwarded-Proto: ${scheme}\r\n` +
    `X-Forwarded-Host: ${stated?.host || authority}\r\nX-Forwarded-Port: ${port}\r\n${stated?.lines ?? ''}`
  );
}
