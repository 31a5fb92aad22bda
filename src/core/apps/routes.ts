import { route, type Route } from '../../api/routing/routes.js';
import type { Work } from './records.js';

export function publicRoutesOf(app: string, { routes = [], spec }: Work): Route[] {
  const containerPort = spec.port;
  return routes.map((written) => {
    if ('tcp' in written) return route.parse({ kind: 'tcp', port: written.tcp, containerPort });
    const { host, path, tls } = written;
    return route.parse({ kind: 'http', host, path, tls: tls && { app, name: tls }, containerPort });
  });
}
