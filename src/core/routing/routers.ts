import * as z from 'zod';
import { routerDescription, type RouterDescription } from '../../api/routing/link.js';
import type { Route } from '../../api/routing/routes.js';
import { accept, type Context, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

const knownRouter = z.object({
  description: routerDescription,
  /** One that `left` serves nothing, but may be restarting. A `lost` one is kept only while there is no other. */
  status: z.enum(['present', 'left', 'lost']),
  /** Since when it has been known without being lost, in nanoseconds since 1970, in decimal. */
  sinceNs: z.string(),
});
export type KnownRouter = Readonly<z.infer<typeof knownRouter>>;

export const routers = new Table<KnownRouter>('router', knownRouter);

export function registerRouter(state: State, description: RouterDescription, { nowNs }: Context): Decision {
  const { name } = description;
  const known = routers.get(state, name);
  const sinceNs = known && known.status !== 'lost' ? known.sinceNs : String(nowNs);
  const after: KnownRouter = { description, status: 'present', sinceNs };
  if (JSON.stringify(after) === JSON.stringify(known)) return accept();
  const lost = [...routers.all(state)].filter(([other, { status }]) => status === 'lost' && other !== name);
  return accept([routers.put(state, name, after), ...lost.map(([other]) => routers.put(state, other, undefined))]);
}

export function markRouter(state: State, name: string, status: 'left' | 'lost'): Decision {
  const known = routers.get(state, name);
  if (!known || known.status === status) return accept();
  const forgotten = status === 'lost' && routers.all(state).size > 1;
  return accept([routers.put(state, name, forgotten ? undefined : { ...known, status })]);
}

/** The router known for longest, so that neither another's arrival nor its own restart moves an address. */
function seniorRouter(state: State): RouterDescription | undefined {
  const known = [...routers.all(state).values()];
  return known.sort((a, b) => Number(BigInt(a.sinceNs) - BigInt(b.sinceNs)))[0]?.description;
}

/** What `${{ services.NAME.host }}` stands for. `undefined` only until the cluster's first router has connected. */
export function internalHost(state: State): string | undefined {
  return seniorRouter(state)?.internalHost;
}

/** `undefined` only until the cluster's first router has connected. */
function publicPorts(state: State): { http: number; tls: number | undefined } | undefined {
  const router = seniorRouter(state);
  return router && { http: router.httpPort, tls: router.tlsPort };
}

/** Where a browser finds an HTTP route, wildcards as written. `undefined` for other kinds, and while no router is known. */
export function routedUrl(state: State, route: Route): string | undefined {
  const ports = publicPorts(state);
  if (!ports || route.kind !== 'http') return undefined;
  const [scheme, port, usual] = route.tls && ports.tls ? ['https', ports.tls, 443] : ['http', ports.http, 80];
  return `${scheme}://${route.host}${port === usual ? '' : `:${port}`}${route.path ?? ''}`;
}
