// What a cell and its server say about the private network. All of it ends up in rules and files of the machine, so
// each text has a strict form.
import * as z from 'zod';
import { HOST_NAME_PATTERN, NAME_PATTERN } from '../../manifest/names.js';

const port = z.int().min(0).max(65_535);
const name = z.string().regex(NAME_PATTERN);
const publicKey = z.string().regex(/^[\w+/]{43}=$/);
const portRanges = z.array(z.tuple([port, port])).max(10);

/** Said by each cell that runs containers. */
export const cellNetwork = z.object({
  /** Absent if it cannot link with other machines. */
  wireguard: z.object({ publicKey, port }).optional(),
  /** The packages that it lacks for that. */
  lacks: z.array(z.string()).max(10).optional(),
  /** The first and the last of the host ports that it hands out. */
  hostPorts: portRanges,
  /** What its machine has routes to. */
  networks: z.array(z.cidrv4()).max(200),
});
export type CellNetwork = z.infer<typeof cellNetwork>;

const machine = z.object({
  address: z.string(),
  hostPorts: portRanges.optional(),
  /** For a cell that can be linked with. `block` is a position in the range. */
  peer: z.object({ cellId: z.string(), publicKey, port, block: z.int().nonnegative() }).optional(),
  /** An instance there whose data has been replaced: its mapped ports, and a container's own address. */
  fenced: z.object({ ports: z.array(port), address: z.string().optional() }).optional(),
});
export type Machine = z.infer<typeof machine>;

const namedService = z.object({
  app: name,
  name,
  /** Of its address in the range. */
  position: z.int().nonnegative(),
  allow: z.array(name).readonly(),
  /** What `${{ services.NAME.port }}` stands for. */
  privatePorts: z.array(port).readonly(),
  /** Further names, for its own app. */
  aliases: z.array(z.string().regex(HOST_NAME_PATTERN)).readonly().optional(),
});
export type NamedService = z.infer<typeof namedService>;

const serviceInstance = z.object({
  /** The key of its service. */
  service: z.string(),
  host: z.string(),
  /** For a container. */
  address: z.ipv4().optional(),
  /** Each declared port, with the port of `host` that leads to it. */
  ports: z.array(z.tuple([port, port])),
});
export type ServiceInstance = z.infer<typeof serviceInstance>;

const networkSettings = z.object({
  id: z.string().regex(/^[0-9a-f]{5}$/),
  range: z.cidrv4(),
  isolate: z.boolean(),
  /** This cell's. Absent if the range has none left. */
  block: z.int().nonnegative().optional(),
});
export type NetworkSettings = z.infer<typeof networkSettings>;

/** Each replaces what the cell holds under its key, or without a value removes that. */
export const networkEntry = z.discriminatedUnion('of', [
  z.object({ of: z.literal('settings'), value: networkSettings }),
  z.object({ of: z.literal('machine'), key: z.string(), value: machine.optional() }),
  /** By APP/SERVICE. A service goes with its instances. */
  z.object({ of: z.literal('service'), key: z.string(), value: namedService.optional() }),
  /** By instance guid, for as long as it is healthy. */
  z.object({ of: z.literal('instance'), key: z.string(), value: serviceInstance.optional() }),
  /** Of any app, so that isolation can close those of others. */
  z.object({ of: z.literal('private-port'), key: port, value: z.literal(true).optional() }),
]);
export type NetworkEntry = z.infer<typeof networkEntry>;

/** It comes before any order that depends on it. A link's first one has everything, and is `whole`. */
export const networkUpdate = z.object({
  kind: z.literal('network'),
  serial: z.int(),
  whole: z.boolean(),
  entries: z.array(networkEntry),
});
export type NetworkUpdate = z.infer<typeof networkUpdate>;

const networkCondition = z.object({
  /** What keeps the cell from doing its part, and the cure. */
  fault: z.object({ cause: z.string().max(10_000), remedy: z.string().max(10_000) }).optional(),
  /** The cells that do not answer over WireGuard. */
  unreachable: z.array(z.string().max(255)).max(100),
});
export type NetworkCondition = z.infer<typeof networkCondition>;

export const networkReports = [
  /** This update and all before it are in force. */
  z.object({ kind: z.literal('network-applied'), serial: z.int() }),
  z.object({ kind: z.literal('network-condition'), condition: networkCondition }),
] as const;
export type NetworkReport = z.infer<(typeof networkReports)[number]>;
