// Services that run, but that their routes do not lead to.
import type { RouterFeature } from '../../../api/features.js';
import { type HttpRoute, type Route, secretKey } from '../../../api/routing/routes.js';
import { ownerOf } from '../../apps/process-guids.js';
import { apps } from '../../apps/records.js';
import { certificateFacts, wrongHostIn } from '../../routing/certificate-facts.js';
import { routerConditions, routers } from '../../routing/routers.js';
import { routesOfRecord } from '../../routing/table.js';
import type { State } from '../../state/state.js';
import type { Finding, Look, MakeCheck } from '../check.js';
import { certificateTrouble } from './certificates.js';

function nameOf(route: Route): string {
  if (route.kind === 'http') return `${route.host}${route.path ?? ''}`;
  return `${route.kind === 'tcp' ? 'TCP' : 'private'} port ${route.port}`;
}

const ROUTER_NEEDS: Record<RouterFeature, { isNeededBy: (route: HttpRoute) => boolean; without: string }> = {
  https: {
    isNeededBy: ({ https }) => https === true,
    without: "redirects nothing to HTTPS, and fails a CA's challenges",
  },
  http2: { isNeededBy: ({ protocol }) => protocol === 'http2', without: 'speaks only HTTP/1.1 to instances' },
};

function* outdatedRouters(state: State, routes: readonly Route[]): Generator<Finding> {
  for (const [feature, { isNeededBy, without }] of Object.entries(ROUTER_NEEDS)) {
    const route = routes.find((one) => one.kind === 'http' && isNeededBy(one));
    const names = route ? [...routerConditions.all(state).keys()] : [];
    const old = names.find((name) => !routers.get(state, name)?.description.features?.includes(feature));
    if (old === undefined) continue;
    yield {
      type: 'router-outdated',
      severity: 'warning',
      key: feature,
      message: `needs a newer router for ${nameOf(route!)}`,
      cause: `The router ${old} is of an earlier release, which ${without}.`,
      remedy: 'Upgrade that router.',
    };
  }
}

function* unserved(state: State, routes: readonly Route[]): Generator<Finding> {
  const linked = [...routerConditions.all(state)];
  if (linked.length === 0) {
    yield {
      type: 'no-router',
      severity: 'critical',
      degrades: true,
      message: `has no router for ${nameOf(routes[0]!)}`,
      cause: routers.all(state).size > 0 ? 'No router is connected to the server.' : 'The cluster has no router.',
      remedy: 'Start a router with `skep router`. `skep routers` lists those that the cluster knows.',
    };
    return;
  }
  for (const route of routes) {
    if (route.kind === 'http') continue;
    for (const [routerName, { ports }] of linked) {
      const failure = ports.find(({ kind, port }) => kind === route.kind && port === route.port);
      if (!failure) continue;
      yield {
        type: 'port-unavailable',
        severity: 'critical',
        degrades: true,
        key: String(route.port),
        message: `cannot be reached at its ${nameOf(route)}`,
        cause: `The router ${routerName} cannot listen on ${failure.address}: ${failure.cause}.`,
        remedy: `Free that port on the router's machine${route.kind === 'tcp' ? ', or route another' : ''}. The router takes it as soon as it can.`,
      };
    }
  }
  yield* outdatedRouters(state, routes);
  const secure =
    routes.find((route) => route.kind === 'http' && route.https) ??
    routes.find((route) => route.kind === 'http' && route.tls);
  if (secure && linked.every(([name]) => routers.get(state, name)?.description.tlsPort === undefined)) {
    const isDown = 'https' in secure && secure.https === true;
    yield {
      type: 'no-tls-router',
      severity: isDown ? 'critical' : 'warning',
      degrades: isDown,
      message: `${isDown ? 'cannot be reached' : 'is served without TLS'} at ${nameOf(secure)}`,
      cause: 'The route is for HTTPS, but no router listens for TLS.',
      remedy: 'Start a router with `--tls-listen`.',
    };
  }
}

function* certificates(state: State, routes: readonly Route[], look: Look): Generator<Finding> {
  for (const route of routes) {
    if (route.kind !== 'http' || !route.tls) continue;
    const key = secretKey(route.tls);
    const read = certificateFacts.get(state, key);
    const fault = read && 'names' in read && wrongHostIn(read, [route.host]);
    const facts = fault ? { fault } : read;
    const trouble = facts && certificateTrouble(facts, `The secret ${route.tls.name}, for ${route.host},`, look);
    if (!trouble) continue;
    const remedy = `Set a new certificate and its key with \`skep secret set ${key}\`.`;
    yield { ...trouble, key, remedy, degrades: trouble.severity === 'critical', topic: `certificate:${key}` };
  }
}

export const routeCheck: MakeCheck = (loaded) => {
  const routedApps = new Set<string>();
  return {
    subjects: apps.all(loaded).keys(),
    notice(change, _state, review) {
      if (change.kind === 'desired') {
        const { processGuid } = (change.after ?? change.before)!;
        const app = ownerOf(processGuid)?.app;
        if (app !== undefined) review(app);
      } else if (apps.owns(change)) review(change.key);
      else if (certificateFacts.owns(change)) review(change.key.split('/')[0]!);
      else if (routerConditions.owns(change)) {
        if (JSON.stringify(change.before?.ports) !== JSON.stringify(change.after?.ports)) routedApps.forEach(review);
      } else if (routers.owns(change)) routedApps.forEach(review);
    },
    find(state, app, look) {
      routedApps.delete(app);
      return (apps.get(state, app)?.lrps ?? []).flatMap(({ service: name, role, instances, processGuid }) => {
        const routes = role === 'outgoing' || instances === 0 ? [] : routesOfRecord(state.desired.get(processGuid));
        if (routes.length === 0) return [];
        routedApps.add(app);
        const found = [...unserved(state, routes), ...certificates(state, routes, look)];
        return found.map((finding) => ({ ...finding, app, name }));
      });
    },
  };
};
