import * as z from 'zod';
import type { RouterSummary } from '../../api/routing/routers.js';
import { type RouterCondition, routerDescription, type RouterDescription } from '../../api/routing/link.js';
import type { Route } from '../../api/routing/routes.js';
import type { Level } from '../../api/timeline.js';
import { forgetClock } from '../cells/clocks.js';
import { accept, type Context, type Decision, refuse, together } from '../decision.js';
import { noting } from '../notes.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { isoTime } from '../time.js';

/** Routers without a lasting data folder come back under new names. */
const MAX_LOST = 100;

const knownRouter = z.object({
  description: routerDescription,
  /** One that `left` serves nothing, but may be restarting. */
  status: z.enum(['present', 'left', 'lost']),
  /** Since when it has been known without being lost, in nanoseconds since 1970, in decimal. */
  sinceNs: z.string(),
  /** When it left or was lost, in the same form. */
  goneSinceNs: z.string().optional(),
});
export type KnownRouter = Readonly<z.infer<typeof knownRouter>>;

export const routers = new Table<KnownRouter>('router', knownRouter);

/** What each router that has a link to this server now reports. One of the first release reports nothing. */
export const routerConditions = new Table<RouterCondition>('router-condition', 'volatile');

function put(
  state: State,
  routerName: string,
  after: KnownRouter | undefined,
  event?: [string, Level, string],
): Decision {
  const decision = together([
    accept([routers.put(state, routerName, after)]),
    after ? accept() : forgetClock(state, { routerName }),
  ]);
  if (!event) return decision;
  const [type, level, message] = event;
  return noting({ type: `router-${type}`, level, message, routerName }, decision);
}

const lostAtNs = ({ goneSinceNs = '0' }: KnownRouter): bigint => BigInt(goneSinceNs);

/** The most recently lost first. */
function lostRouters(state: State): KnownRouter[] {
  const lost = [...routers.all(state).values()].filter(({ status }) => status === 'lost');
  return lost.sort((a, b) => Number(lostAtNs(b) - lostAtNs(a)));
}

export function registerRouter(state: State, description: RouterDescription, { nowNs }: Context): Decision {
  const { name, internalHost, httpPort } = description;
  const known = routers.get(state, name);
  const sinceNs = known && known.status !== 'lost' ? known.sinceNs : String(nowNs);
  const after: KnownRouter = { description, status: 'present', sinceNs };
  const linked = accept([routerConditions.put(state, name, { unreachable: [], ports: [] })]);
  if (JSON.stringify(after) === JSON.stringify(known)) return linked;
  const replaced = lostRouters(state)
    .map((other) => other.description)
    .filter((other) => other.name !== name && other.internalHost === internalHost && other.httpPort === httpPort);
  const news = known ? 'is back' : 'joined';
  return together([
    put(state, name, after, known?.status === 'present' ? undefined : ['present', 'change', news]),
    ...replaced.map((other) => put(state, other.name, undefined, ['removed', 'change', `was replaced by ${name}`])),
    linked,
  ]);
}

/** Without a condition, its link has closed. */
export function noteRouter(state: State, name: string, condition: RouterCondition | undefined): Decision {
  return accept(routerConditions.get(state, name) ? [routerConditions.put(state, name, condition)] : []);
}

export function markRouter(state: State, name: string, status: 'left' | 'lost', { nowNs }: Context): Decision {
  const known = routers.get(state, name);
  if (!known || known.status === status) return accept();
  const lost = lostRouters(state);
  // The last to be lost keeps the private addresses, so the order must hold when the clock has gone back.
  const goneNs = lost[0] && lostAtNs(lost[0]) >= nowNs ? lostAtNs(lost[0]) + 1n : nowNs;
  const after = { ...known, status, goneSinceNs: String(goneNs) };
  if (status === 'left') return put(state, name, after, ['leaving', 'change', 'is shutting down']);
  const dropped = lost.slice(MAX_LOST - 1);
  return together([
    put(state, name, after, ['lost', 'problem', 'is lost']),
    ...dropped.map(({ description }) => put(state, description.name, undefined)),
  ]);
}

export function forgetRouter(state: State, name: string): Decision {
  if (!routers.get(state, name))
    return refuse('ResourceNotFound', `there is no router "${name}"; \`skep routers\` lists them`);
  if (routerConditions.get(state, name))
    return refuse('ResourceConflict', `the router ${name} is connected: stop it, and then remove it`);
  return put(state, name, undefined, ['removed', 'change', 'removed']);
}

export function routerStatusOf(state: State, { description, status }: KnownRouter): RouterSummary['status'] {
  if (status === 'present') return routerConditions.get(state, description.name) ? 'ready' : 'disconnected';
  return status === 'left' ? 'stopped' : 'lost';
}

export function summariseRouters(state: State): RouterSummary[] {
  const senior = seniorRouter(state);
  const summaries = [...routers.all(state).values()].map((router): RouterSummary => {
    const { name, internalHost, httpPort, tlsPort } = router.description;
    const status = routerStatusOf(state, router);
    const sinceNs = status === 'ready' ? router.sinceNs : router.goneSinceNs;
    const since = sinceNs && isoTime(BigInt(sinceNs));
    return { name, status, since, internalHost, httpPort, tlsPort, givesPrivateAddresses: name === senior?.name };
  });
  return summaries.sort((a, b) => a.name.localeCompare(b.name));
}

/** The router known for longest, so that neither another's arrival nor its own restart moves an address. */
function seniorRouter(state: State): RouterDescription | undefined {
  const expected = [...routers.all(state).values()].filter(({ status }) => status !== 'lost');
  const [senior] = expected.sort((a, b) => Number(BigInt(a.sinceNs) - BigInt(b.sinceNs)));
  return (senior ?? lostRouters(state)[0])?.description;
}

/** The routers with this internal host that are not lost. Each of them serves every private address. */
export function routersAt(state: State, host: string): KnownRouter[] {
  return [...routers.all(state).values()].filter(
    ({ description, status }) => status !== 'lost' && description.internalHost === host,
  );
}

/** What `${{ services.NAME.host }}` stands for. `undefined` while the cluster knows no router. */
export function internalHost(state: State): string | undefined {
  return seniorRouter(state)?.internalHost;
}

/** `undefined` while the cluster knows no router. */
function publicPorts(state: State): { http: number; tls: number | undefined } | undefined {
  const router = seniorRouter(state);
  return router && { http: router.httpPort, tls: router.tlsPort };
}

/** Where a browser finds an HTTP route, wildcards such as `*.a.test` as written. `undefined` for other kinds, and while no router is known. */
export function routedUrl(state: State, route: Route): string | undefined {
  const ports = publicPorts(state);
  if (!ports || route.kind !== 'http') return undefined;
  const [scheme, port, usual] =
    (route.tls ?? route.https) && ports.tls ? ['https', ports.tls, 443] : ['http', ports.http, 80];
  // A route for every host name also answers at a router's own address.
  const host = route.host === '*' ? internalHost(state)!.replace(/.*:.*/, '[$&]') : route.host;
  return `${scheme}://${host}${port === usual ? '' : `:${port}`}${route.path ?? ''}`;
}
