import { claimOf, route, type Route } from '../../api/routing/routes.js';
import type { Service } from '../../manifest/manifest.js';
import { routesOfRecord } from '../routing/table.js';
import type { State } from '../state/state.js';
import { ownerOf } from './process-guids.js';
import { activeContents, type App, apps, type Revision } from './records.js';

function publicRoutesOf(app: string, { routes = [], spec }: Service): Route[] {
  const containerPort = spec.port;
  return routes.map((written) => {
    if ('tcp' in written) return route.parse({ kind: 'tcp', port: written.tcp, containerPort });
    const { host, path, tls } = written;
    return route.parse({ kind: 'http', host, path, tls: tls && { app, name: tls }, containerPort });
  });
}

/** All that the routers are to send to an LRP of this service. */
export function routesFor(app: App, service: Service): Route[] {
  const containerPort = service.spec.port;
  const own = app.ports.find((port) => port.service === service.name && port.on === 'router');
  const internal: Route[] = own && containerPort ? [{ kind: 'internal', port: own.port, containerPort }] : [];
  return [...publicRoutesOf(app.name, service), ...internal];
}

export function claimsIn(app: string, { services }: Revision): string[] {
  return services.flatMap((service) => publicRoutesOf(app, service).map(claimOf));
}

/** Every host, path and port that is taken, and by whom. What `except` holds for its public routes is left out. */
export function claimsHeld(state: State, except?: string): Map<string, string> {
  const held = new Map<string, string>();
  for (const desired of state.desired.values()) {
    const routes = routesOfRecord(desired);
    const app = routes.length > 0 ? ownerOf(desired.processGuid)?.app : undefined;
    if (app !== undefined && app === except) continue;
    for (const one of routes) held.set(claimOf(one), app ? `the app ${app}` : `the LRP ${desired.processGuid}`);
  }
  for (const app of apps.all(state).values()) {
    // A revision that is still being prepared has no LRPs yet.
    const claims =
      app.deploy && app.name !== except
        ? activeContents(state, app).flatMap((content) => claimsIn(app.name, content))
        : [];
    for (const claim of claims) held.set(claim, `the app ${app.name}`);
    for (const { service, port } of app.ports)
      held.set(`port ${port}`, `the private address of ${app.name}/${service}`);
  }
  return held;
}

/** Why this revision cannot have its routes. */
export function routeConflicts(state: State, app: App, content: Revision): string[] {
  const own = new Set(activeContents(state, app).flatMap((active) => claimsIn(app.name, active)));
  const isNew = claimsIn(app.name, content).some((claim) => !own.has(claim));
  const held = isNew ? claimsHeld(state, app.name) : new Map<string, string>();
  return [...new Set(claimsIn(app.name, content))]
    .filter((claim) => held.has(claim) && !own.has(claim))
    .map((claim) => `the route ${claim} is held by ${held.get(claim)}`);
}
