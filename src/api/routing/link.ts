// What a router and its server say to each other. Each link starts with the whole table, so a broken one loses nothing.
import * as z from 'zod';
import { clockReading } from '../clock.js';
import { featureNames } from '../features.js';
import { takenPorts } from '../private-ports.js';
import { readableRoutes } from './routes.js';
import { trafficCounts } from './traffic.js';

export const ROUTER_LINK_PATH = '/api/v1/link/router';
/** Raised when a router one release older could no longer be understood. */
export const ROUTER_LINK_VERSION = 1;

const port = z.int().min(0).max(65_535);

export const routerDescription = z.object({
  name: z.string().min(1).max(255),
  internalHost: z.string().min(1).max(255),
  httpPort: port,
  tlsPort: port.optional(),
  features: featureNames,
});
export type RouterDescription = z.infer<typeof routerDescription>;

/** An instance that takes traffic. `ports` pairs each container port with the port to dial at `host`. */
const endpoint = z.object({
  id: z.string(),
  host: z.string(),
  ports: z.array(z.tuple([z.int(), z.int()])),
  /** A container's own address, for a machine that has a route to it over a link whose name begins with `link`. */
  network: z.object({ address: z.string(), link: z.string() }).optional(),
});
export type Endpoint = z.infer<typeof endpoint>;

/** Each entry replaces what the router holds under its name. They take effect together. */
export const tableChanges = z.object({
  /** A process without routes is dropped, endpoints and all. A route of a kind from a later release is skipped. */
  processes: z.array(z.object({ guid: z.string(), routes: z.array(z.unknown()).transform(readableRoutes) })),
  /** `probe` asks the router to try a connection to each new endpoint, before any traffic shows whether it can. */
  slots: z.array(
    z.object({ guid: z.string(), index: z.int(), endpoints: z.array(endpoint), probe: z.boolean().optional() }),
  ),
  /** By APP/NAME. One without `pem` is dropped. `challenge` is the TOKEN.THUMBPRINT that a CA is about to ask for. */
  certificates: z.array(z.object({ key: z.string(), pem: z.string().optional(), challenge: z.string().optional() })),
});
export type TableChanges = z.infer<typeof tableChanges>;

export const toRouter = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('refused'), reason: z.string() }),
  /** A link's updates build a new table, which replaces the router's last one with the first that is `whole`. */
  z.object({
    kind: z.literal('update'),
    serial: z.int(),
    whole: z.boolean(),
    changes: tableChanges,
    /** The server takes `condition`, `clock` and `traffic`. */
    reports: z.boolean().optional(),
    /** Instances whose data has been replaced. The router closes the connections that it still has to them. */
    fenced: z.array(z.string()).optional(),
  }),
]);
export type ToRouter = z.infer<typeof toRouter>;

const unreachable = z.object({
  guid: z.string(),
  index: z.int(),
  id: z.string(),
  address: z.string(),
  cause: z.string(),
});
export type Unreachable = z.infer<typeof unreachable>;

const unavailablePort = z.object({ kind: z.string(), port, address: z.string(), cause: z.string() });
export type UnavailablePort = z.infer<typeof unavailablePort>;

/** The instances that a router cannot connect to, and the ports of routes that it cannot listen on. */
const routerCondition = z.object({
  unreachable: z.array(unreachable),
  ports: z.array(unavailablePort),
  takenPorts: takenPorts.optional(),
});
export type RouterCondition = z.infer<typeof routerCondition>;

export const fromRouter = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('hello'), version: z.int(), router: routerDescription }),
  /** The update is in force. `busy` names instances that it took out of the table, and that still have requests. */
  z.object({ kind: z.literal('applied'), serial: z.int(), busy: z.array(z.string()) }),
  /** The last request at a busy instance has ended. */
  z.object({ kind: z.literal('idle'), id: z.string() }),
  routerCondition.extend({ kind: z.literal('condition') }),
  clockReading,
  z.object({ kind: z.literal('traffic'), counts: z.array(trafficCounts) }),
  /** The router has stopped serving. */
  z.object({ kind: z.literal('leaving') }),
]);
export type FromRouter = z.infer<typeof fromRouter>;
