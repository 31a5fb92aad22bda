import { claimOf, route, type Route } from '../../api/routing/routes.js';
import { portsOf, type Service } from '../../manifest/manifest.js';
import { routesOfRecord } from '../routing/table.js';
import { DesiredRecord } from '../state/records.js';
import { DESIRED_LRPS, type State } from '../state/state.js';
import { seesApp, type Viewer } from '../viewer.js';
import { ownerOf } from './process-guids.js';
import { activeContents, type App, apps, deployingApps, type Revision } from './records.js';

function publicRoutesOf(app: string, { routes = [], spec, protocol, keepAlive }: Service): Route[] {
  return routes.map((written) => {
    const containerPort = written.port ?? portsOf(spec)[0];
    if ('tcp' in written) return route.parse({ kind: 'tcp', port: written.tcp, containerPort });
    const { host, path, https } = written;
    const tls = written.tls && { app, name: written.tls };
    return route.parse({ kind: 'http', host, path, tls, https, protocol, keepAlive, containerPort });
  });
}

/** All that the routers are to send to an LRP of this service. */
export function routesFor(app: App, service: Service): Route[] {
  const containerPort = service.spec.port;
  const own = app.ports.find((port) => port.service === service.name && port.on === 'router');
  const internal: Route[] = own && containerPort ? [{ kind: 'internal', port: own.port, containerPort }] : [];
  return [...publicRoutesOf(app.name, service), ...internal];
}

export function routesIn(app: string, { services }: Revision): Route[] {
  return services.flatMap((service) => publicRoutesOf(app, service));
}

export function claimsIn(app: string, content: Revision): string[] {
  return routesIn(app, content).map(claimOf);
}

const claimsOfLrp = (desired: DesiredRecord): string[] => routesOfRecord(desired).map(claimOf);
const appsWithPort = apps.index(({ ports }) => ports.map(({ port }) => `port ${port}`));

/** Who has taken a host, path or port. What `except` holds for its public routes does not count. */
export function holderOf(state: State, claim: string, except?: string, viewer?: Viewer): string | undefined {
  const told = (app: string | undefined, holder: string): string => (seesApp(viewer, app) ? holder : 'another app');
  for (const { name, ports } of appsWithPort(state, claim).values())
    return told(name, `the private address of ${name}/${ports.find(({ port }) => claim === `port ${port}`)!.service}`);
  // A revision that is still being prepared has no LRPs yet.
  for (const app of deployingApps(state)) {
    const claims = app.name === except ? [] : activeContents(state, app).flatMap((one) => claimsIn(app.name, one));
    if (claims.includes(claim)) return told(app.name, `the app ${app.name}`);
  }
  for (const processGuid of state.index(DESIRED_LRPS, claimsOfLrp).get(claim).keys()) {
    const app = ownerOf(processGuid)?.app;
    if (app === undefined) return told(app, `the LRP ${processGuid}`);
    if (app !== except) return told(app, `the app ${app}`);
  }
  return undefined;
}

/** Why this revision cannot have its routes. */
export function routeConflicts(state: State, app: App, content: Revision, viewer?: Viewer): string[] {
  const own = new Set(activeContents(state, app).flatMap((active) => claimsIn(app.name, active)));
  return [...new Set(claimsIn(app.name, content))].flatMap((claim) => {
    const holder = own.has(claim) ? undefined : holderOf(state, claim, app.name, viewer);
    return holder ? `the route ${claim} is held by ${holder}` : [];
  });
}
