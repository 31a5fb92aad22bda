import * as z from 'zod';
import { isLongerThan } from '../model/go/text.js';
import { listOf, matching, oneOf, scalar, section, wholeNumber } from './fields.js';
import type { PublicRoute } from './manifest.js';
import { ROUTE_HOST_PATTERN, ROUTE_PATH_PATTERN, SECRET_NAME_PATTERN } from './names.js';

const SCHEME = /^https?:\/\//i;

const host = scalar(
  'a host name such as shop.example.com, https://shop.example.com or *.example.com, without a port',
  (written) => {
    const name = written.replace(SCHEME, '').toLowerCase();
    return name.length <= 253 && ROUTE_HOST_PATTERN.test(name) ? { name, https: /^https:/i.test(written) } : undefined;
  },
).refine(({ name }) => !/^\d+$/.test(name), 'is a number, not a host name; for a TCP port write { tcp: PORT }');

const path = scalar('a path such as /api, without a query', (written) =>
  !isLongerThan(written, 300) && ROUTE_PATH_PATTERN.test(written) ? written.replace(/\/$/, '') : undefined,
).refine((prefix) => !prefix.includes('*'), 'takes no "*": a path such as /api covers all that is under it');

const fields = section({
  host: host
    .optional()
    .describe(
      'The host name, which may start with `*.`. With `https://` in front, the route gets a certificate and a redirect from HTTP.',
    ),
  path: path.optional().describe('The route takes only requests under this path.'),
  tls: matching('the name of a secret', SECRET_NAME_PATTERN)
    .optional()
    .describe('The name of a secret that holds your own certificate chain and its key, in PEM.'),
  tcp: wholeNumber(1, 65_535)
    .optional()
    .describe('A TCP port on which the routers accept connections for the service. Use it instead of `host`.'),
  port: wholeNumber(1, 65_535)
    .optional()
    .describe("The port of the service that the route leads to. Default: the service's first port."),
}).refine(
  ({ host, path, tls, tcp }) => (tcp === undefined ? host !== undefined : (host ?? path ?? tls) === undefined),
  'must be a host name, { host, path, tls } or { tcp: PORT }',
);

/** `shop.example.com/api` is short for a host and a path. */
function toLongForm(written: unknown): unknown {
  if (typeof written !== 'string') return written;
  const [, name = written, prefix] = /^((?:https?:\/\/)?[^/:]*)(\/.*)$/is.exec(written) ?? [];
  return { host: name, path: prefix };
}

const route = z
  .preprocess(toLongForm, fields)
  .superRefine(({ host, tls }, context) => {
    if (!host?.https) return;
    const fault = (message: string): void => context.addIssue({ code: 'custom', message });
    if (/^[\d.]+$/.test(host.name)) fault('needs a host name for HTTPS, since clients name no IP address to a router');
    else if (host.name.startsWith('*') && tls === undefined) {
      const own = `{ host: 'https://${host.name}', tls: SECRET }`;
      fault(`is a wildcard, for which skep cannot order a certificate. Keep your own in a secret, and write ${own}`);
    }
  })
  .transform(({ host, path, tls, tcp, port }): PublicRoute =>
    tcp ? { tcp, port } : { host: host!.name, path: path || undefined, tls, https: host!.https || undefined, port },
  )
  .meta({ type: ['string', 'object'] });

/** The keys of a service that concern the routers. */
export const routingKeys = {
  routes: listOf(route)
    .optional()
    .meta({
      description:
        'The host names and TCP ports at which routers serve the service. skep refuses a host and path, or a TCP port, that another app or LRP holds.',
      examples: [
        [
          'https://shop.example.com',
          'plain.example.com',
          '*.shop.example.com/api',
          { host: 'https://pay.example.com', path: '/v2', tls: 'pay_cert' },
          { tcp: 5432 },
          { tcp: 2222, port: 22 },
        ],
      ],
    }),
  protocol: oneOf(['http1', 'http2'])
    .optional()
    .describe('The protocol that routers use to talk to the instances. gRPC needs `http2`. Default: `http1`.'),
  keep_alive: oneOf(['all', 'reads'])
    .optional()
    .describe(
      'The requests for which a router may reuse a connection to an instance. With `reads`, each write gets a new connection. Default: `all`.',
    ),
};
