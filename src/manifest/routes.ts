import * as z from 'zod';
import { listOf, matching, scalar, section, wholeNumber } from './fields.js';
import type { PublicRoute } from './manifest.js';
import { ROUTE_HOST_PATTERN, ROUTE_PATH_PATTERN, SECRET_NAME_PATTERN } from './names.js';

const host = scalar('a host name such as shop.example.com or *.example.com, without a scheme or port', (written) =>
  written.length <= 253 && ROUTE_HOST_PATTERN.test(written.toLowerCase()) ? written.toLowerCase() : undefined,
).refine((name) => !/^\d+$/.test(name), 'is a number, not a host name; for a TCP port write { tcp: PORT }');

const path = scalar('a path such as /api, without a query', (written) =>
  new TextEncoder().encode(written).length <= 300 && ROUTE_PATH_PATTERN.test(written)
    ? written.replace(/\/$/, '')
    : undefined,
).refine((prefix) => !prefix.includes('*'), 'takes no "*": a path such as /api covers all that is under it');

const fields = section({
  host: host.optional().describe('A host name, which may start with "*.".'),
  path: path.optional().describe('Only requests under this path.'),
  tls: matching('the name of a secret', SECRET_NAME_PATTERN)
    .optional()
    .describe('A secret that holds the certificate chain and its key, in PEM.'),
  tcp: wholeNumber(1, 65_535).optional().describe('A TCP port of the routers.'),
}).refine(
  ({ host, path, tls, tcp }) => (tcp === undefined ? host !== undefined : (host ?? path ?? tls) === undefined),
  'must be a host name, { host, path, tls } or { tcp: PORT }',
);

/** `shop.example.com/api` is short for a host and a path. */
function spelledOut(written: unknown): unknown {
  if (typeof written !== 'string') return written;
  const [, name = written, prefix] = /^([^/:]*)(\/.*)$/s.exec(written) ?? [];
  return { host: name, path: prefix };
}

const route = z
  .preprocess(spelledOut, fields)
  .transform(({ host, path, tls, tcp }): PublicRoute => (tcp ? { tcp } : { host: host!, path: path || undefined, tls }))
  .meta({ type: ['string', 'object'] });

export const routes = listOf(route);
