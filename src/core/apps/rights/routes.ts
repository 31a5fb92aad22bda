// Which hosts and TCP ports a deployer's app may take.
import { claimOf, type Route } from '../../../api/routing/routes.js';
import { routesOfRecord } from '../../routing/table.js';
import type { State } from '../../state/state.js';
import { seesApp, type Viewer } from '../../viewer.js';
import { activeContents, type App, deployingApps, type Revision } from '../records.js';
import { claimsIn, routesIn } from '../routes.js';
import { needing } from './work.js';

/** A router takes a port as soon as it is free, so it could take sshd's or a server's while that restarts. */
const [FIRST_UNRESERVED_PORT, SERVER_PORT] = [1024, 8889];

/** Whether every name that `host` stands for is one of `pattern`'s. */
function covers(pattern: string, host: string): boolean {
  return pattern === host || (pattern.startsWith('*') && host.endsWith(pattern.slice(1)));
}

/** Those of raw LRPs too, and of revisions that have no LRPs yet. */
function hostsOfOthers(state: State, viewer: Viewer): string[] {
  const desired = [...state.desired.values()].filter(
    (lrp) => routesOfRecord(lrp).length > 0 && !seesApp(viewer, lrp.policy?.owner?.app),
  );
  const coming = [...deployingApps(state)]
    .filter(({ name }) => !seesApp(viewer, name))
    .flatMap((app) => activeContents(state, app).flatMap((content) => routesIn(app.name, content)));
  const routes = [...desired.flatMap(routesOfRecord), ...coming];
  return [...new Set(routes.flatMap((route) => (route.kind === 'http' ? route.host : [])))];
}

function lackForHost({ rights }: Viewer, host: string, others: readonly string[]): string | undefined {
  const grants = rights?.hosts?.filter((pattern) => covers(pattern, host));
  if (grants?.length === 0) return `is not among the hosts of these credentials: ${rights!.hosts!.join(', ')}`;
  // A grant of *.example.com is no grant of the shop.example.com that another app has. One of that very host is.
  const isTaken = (other: string): boolean =>
    (covers(other, host) || covers(host, other)) && !grants?.some((pattern) => covers(other, pattern));
  return others.some(isTaken) ? 'overlaps a host of another app' : undefined;
}

function lackForPort({ rights }: Viewer, port: number): string | undefined {
  const lack = needing('is a port that is not granted', `--port ${port}`);
  if (rights?.ports) return rights.ports.some(([first, last]) => first <= port && port <= last) ? undefined : lack;
  return port < FIRST_UNRESERVED_PORT || port === SERVER_PORT ? lack : undefined;
}

/** A route that the app has already stays its own, whoever deployed it and whatever has come to overlap it. */
export function lacksForRoutes(state: State, viewer: Viewer, app: App, content: Revision): string[] {
  const own = new Set(activeContents(state, app).flatMap((active) => claimsIn(app.name, active)));
  const added = routesIn(app.name, content).filter((route) => !own.has(claimOf(route)));
  const others = added.length > 0 ? hostsOfOthers(state, viewer) : [];
  const lackFor = (route: Route): string | undefined =>
    route.kind === 'http' ? lackForHost(viewer, route.host, others) : lackForPort(viewer, route.port);
  return added.flatMap((route) => {
    const lack = lackFor(route);
    return lack ? `the route ${claimOf(route)} ${lack}` : [];
  });
}
