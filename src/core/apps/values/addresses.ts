// A service's private address: a port of the routers, or for one with volumes a fixed port of its cell.
import { PRIVATE_PORTS } from '../../../api/private-ports.js';
import { referencesIn } from '../../../manifest/late-values.js';
import { volumesOf } from '../../../manifest/workloads.js';
import { cells } from '../../cells/cells.js';
import { cellConditions } from '../../cells/conditions.js';
import { type Context, randomBelow } from '../../decision.js';
import { volumeHomes } from '../../placement/volumes.js';
import { internalHost, routerConditions } from '../../routing/routers.js';
import type { State } from '../../state/state.js';
import type { App, PrivatePort, Revision } from '../records.js';
import { claimsIn, holderOf } from '../routes.js';
import type { ValueSource } from './source.js';

const { first: FIRST_PORT, count: PORTS } = PRIVATE_PORTS;
/** As a pinned host. Any other is the id of the volume whose cell is meant. */
export const ROUTER = 'router';

export function portOf(app: App, service: string, on: PrivatePort['on']): number | undefined {
  return app.ports.find((port) => port.service === service && port.on === on)?.port;
}

function lacking(app: App, content: Revision): Omit<PrivatePort, 'port'>[] {
  const named = new Set(referencesIn(content).map((reference) => /^services\.([^.]+)/.exec(reference)?.[1]));
  return content.services
    .filter(({ name, spec }) => spec.port !== undefined && (spec.volumes ?? named.has(name)))
    .map(({ name, spec }) => ({ service: name, on: spec.volumes ? ('cell' as const) : ('router' as const) }))
    .filter(({ service, on }) => portOf(app, service, on) === undefined);
}

/** The app with every port that this revision needs, or `undefined` if too few are left. */
export function withPorts(state: State, app: App, content: Revision, context: Context): App | undefined {
  const wanted = lacking(app, content);
  if (wanted.length === 0) return app;
  const taken = new Set(claimsIn(app.name, content));
  // Any cell or router may come to serve the port, and other programs share its machine.
  for (const { takenPorts = [] } of [...cellConditions.all(state).values(), ...routerConditions.all(state).values()]) {
    for (const port of takenPorts) taken.add(`port ${port}`);
  }
  // From a random start, since several clusters may share a machine.
  const start = randomBelow(PORTS, context);
  const ports = [...app.ports];
  for (let offset = 0; offset < PORTS && wanted.length > 0; offset++) {
    const port = FIRST_PORT + ((start + offset) % PORTS);
    if (!taken.has(`port ${port}`) && !holderOf(state, `port ${port}`)) ports.push({ ...wanted.shift()!, port });
  }
  return wanted.length === 0 ? { ...app, ports } : undefined;
}

export const addressSource: ValueSource = {
  pin(_state, { app, content }, reference) {
    const [name, part] = reference.split('.');
    const { spec } = content.services.find((service) => service.name === name)!;
    const [volume] = volumesOf(spec, { app: app.name, name: name! });
    return part === 'host' ? (volume?.id ?? ROUTER) : portOf(app, name!, volume ? 'cell' : 'router')?.toString();
  },
  resolve(state, reference, pinned) {
    if (reference.endsWith('.port')) return pinned;
    if (pinned === ROUTER) return internalHost(state);
    const home = volumeHomes.get(state, pinned);
    return home && cells.get(state, home.cellId)?.description.address;
  },
  isSecret: false,
};
