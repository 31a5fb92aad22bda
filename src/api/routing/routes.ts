// What an LRP's `routes` ask of the routers. LRPs that carry the same route share its traffic, instance by instance.
import * as z from 'zod';
import { ROUTE_HOST_PATTERN, ROUTE_PATH_PATTERN } from '../../manifest/names.js';
import { routeValue } from '../../model/route-values.js';
import type { ProtoRoutes } from '../../model/schemas.js';

/** The key in a desired LRP's `routes` whose value is a list of `Route`. It is stored, so its shape only ever grows. */
export const SKEP_ROUTER = 'skep-router';

const port = z.int().min(1).max(65_535);

const routeHost = z
  .string()
  .toLowerCase()
  .max(253)
  .regex(
    ROUTE_HOST_PATTERN,
    'write a host name such as shop.example.com or *.example.com, without a scheme, port or path',
  );

/** Parses to a prefix without a slash at its end, and so to '' for the whole host. */
const routePath = z
  .string()
  .regex(ROUTE_PATH_PATTERN, 'write a path such as /api, without a query')
  .overwrite((path) => encodeBeyondAscii(path.replace(/\/$/, '')))
  .max(1024);

/** A secret that holds a certificate chain and its key, in PEM. */
const secretName = z.object({ app: z.string().min(1), name: z.string().min(1) });
export type SecretName = z.infer<typeof secretName>;

export const route = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('http'),
    host: routeHost,
    path: routePath.optional(),
    tls: secretName.optional(),
    /** Plain HTTP is redirected. Without `tls`, the cluster gets the certificate. */
    https: z.boolean().optional(),
    /** The instances speak HTTP/2 without TLS. */
    protocol: z.enum(['http1', 'http2']).optional(),
    /** With `reads`, each write gets a connection of its own. */
    keepAlive: z.enum(['all', 'reads']).optional(),
    containerPort: port,
  }),
  /** A port on the routers' public address. */
  z.object({ kind: z.literal('tcp'), port, containerPort: port }),
  /** A service's private address: a port on the routers' internal address. */
  z.object({ kind: z.literal('internal'), port, containerPort: port }),
]);
export type Route = z.infer<typeof route>;
export type HttpRoute = Extract<Route, { kind: 'http' }>;

function encodeBeyondAscii(path: string): string {
  return path.replace(/[^\0-\x7f\p{Surrogate}]+/gu, encodeURIComponent);
}

export function secretKey({ app, name }: SecretName): string {
  return `${app}/${name}`;
}

/** Equal for routes that compete for the same traffic. A TCP and an internal port do, since both may be on one address. */
export function claimOf(route: Route): string {
  return route.kind === 'http' ? `${route.host}${route.path ?? ''}` : `port ${route.port}`;
}

/** For `routesFrom`. Throws if a route is not valid. */
export function skepRoutes(routes: readonly Route[]): Record<string, Route[]> {
  return routes.length > 0 ? { [SKEP_ROUTER]: routes.map((each) => route.parse(each)) } : {};
}

const cfRoute = z.object({
  hostnames: z.array(z.string()),
  port: port.optional(),
  route_service_url: z.string().nullish(),
  protocol: z.unknown().optional(),
});
const tcpRoute = z.object({ external_port: port, container_port: port });

function fromCfRouter(element: unknown, firstPort: number | undefined): unknown[] {
  const { data } = cfRoute.safeParse(element);
  // A route service often guards its app, so a route that has one must not be served without it.
  if (!data || data.route_service_url) return [];
  return data.hostnames.map((hostname) => {
    const [, host, path] = /^([^/]*)(.*)$/s.exec(hostname)!;
    const protocol = data.protocol === 'http2' && { protocol: data.protocol };
    return { kind: 'http', host, path, containerPort: data.port ?? firstPort, ...protocol };
  });
}

function fromTcpRouter(element: unknown): unknown[] {
  const { data } = tcpRoute.safeParse(element);
  return data ? [{ kind: 'tcp', port: data.external_port, containerPort: data.container_port }] : [];
}

/** The routes under skep's key and Diego's two. The BBS takes any JSON there, so what cannot be read is left out. */
export function routesOf(lrp: { routes?: ProtoRoutes; ports: readonly number[] }): Route[] {
  const listed = (key: string): unknown[] => {
    const value = routeValue(lrp.routes, key);
    return Array.isArray(value) ? value : [];
  };
  return readableRoutes([
    ...listed(SKEP_ROUTER),
    ...listed('cf-router').flatMap((element) => fromCfRouter(element, lrp.ports[0])),
    ...listed('tcp-router').flatMap(fromTcpRouter),
  ]);
}

export function readableRoutes(elements: readonly unknown[]): Route[] {
  return elements.flatMap((element) => route.safeParse(element).data ?? []);
}
