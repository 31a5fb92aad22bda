// What a cell and its server say to each other. Orders and reports state what should be and what is, so repeating
// one is harmless, and whatever a broken link lost is made good by the `hello` of the next.
import * as z from 'zod';
import { clockReading } from './clock.js';
import { diskSpace } from './disk.js';
import { featureNames } from './features.js';
import { takenPorts } from './private-ports.js';
import { cellNetwork, networkReports, networkUpdate } from './network/link.js';
import { volumeCopy, volumeOrders, volumeReports } from './volumes/link.js';

export const CELL_LINK_PATH = '/api/v1/link/cell';
/** Raised when a cell one release older could no longer be understood. Added optional fields and kinds need no raise. */
export const LINK_VERSION = 1;

const identifier = z.string().min(1).max(255);
const count = z.int32().nonnegative();
const port = z.int().min(0).max(65_535);
const base64 = z.string();

export const cellDescription = z.object({
  id: identifier,
  /** Made up when the cell's data folder was, and so the same exactly as long as its start marks are. */
  folderId: identifier,
  zone: z.string(),
  address: z.string(),
  capacity: z.object({ memoryMb: count, diskMb: count, containers: count }),
  /** What `preloaded:NAME` may name, and whether that runs plain processes. */
  stacks: z.array(z.object({ name: identifier, host: z.boolean() })),
  /** The other rootfs schemes that it runs, such as `docker`. */
  schemes: z.array(z.string()),
  /** Why it runs no containers, if it does not, such as `it does not run as root`. */
  noContainers: z.string().optional(),
  /** Work must name all of these to be placed here. */
  tags: z.array(z.string()),
  labels: z.record(z.string(), z.string()),
  features: featureNames,
  network: cellNetwork.optional(),
});
export type CellDescription = z.infer<typeof cellDescription>;

const cellCondition = z.object({
  disk: diskSpace.optional(),
  /** Why it cannot create work, such as `its disk is full`. It gets none for as long as it says so. */
  fault: z.string().max(10_000).optional(),
  takenPorts: takenPorts.optional(),
});
export type CellCondition = z.infer<typeof cellCondition>;

const subject = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('instance'), processGuid: identifier, index: count, domain: identifier }),
  z.object({ kind: z.literal('task'), taskGuid: identifier }),
]);
export type Subject = z.infer<typeof subject>;

/** The reason of work that a reboot or a power cut ended. */
export const REBOOT_REASON = 'the machine restarted';

const outcome = z.object({
  failed: z.boolean(),
  reason: z.string(),
  /** Nothing of it ran, or ever will on this cell, so a task may be placed again. */
  retryable: z.boolean(),
  /** Set if it never got going because of what is wrong with the cell. That is no crash of the work's. */
  cellFault: z.string().max(10_000).optional(),
  /** It ended because a stop was asked for. */
  stopped: z.boolean(),
  /** The status of the process whose end decided the outcome, if one did: 128 + N for signal N. */
  exitCode: z.int32().optional(),
  /** A task's result file. */
  result: z.string(),
  /** The end of the output of work that ended unasked and badly: at most 20 lines and 4 KiB. */
  lastLines: z.array(z.string()),
});
export type Outcome = z.infer<typeof outcome>;

const network = z.object({
  address: z.string(),
  instanceAddress: z.string(),
  ports: z.array(z.object({ containerPort: port, hostPort: port })),
});
export type InstanceNetwork = z.infer<typeof network>;

/** The server names each container: an instance by its instance guid, a task by its guid, creation time and attempt. */
const container = { id: z.string().min(1).max(512), subject };

const report = z.discriminatedUnion('state', [
  z.object({ ...container, state: z.literal('starting') }),
  z.object({
    ...container,
    state: z.literal('running'),
    network,
    routable: z.boolean(),
    /** It has failed its check, and the cell stops it once told that it is `unrouted`, or after a few seconds. */
    failing: z.boolean().optional(),
  }),
  z.object({ ...container, state: z.literal('completed'), outcome }),
]);
export type Report = z.infer<typeof report>;

export const fromCell = z.discriminatedUnion('kind', [
  /** The first message, with every container that the cell holds. */
  z.object({
    kind: z.literal('hello'),
    version: z.int(),
    cell: cellDescription,
    containers: z.array(report),
    /** The last `mark` that it was sent. */
    mark: z.string().max(255).optional(),
    condition: cellCondition.optional(),
    volumes: z.array(volumeCopy).optional(),
  }),
  /** Something in it has changed, its free space by enough to tell. Sent before the report of work that the fault ended. */
  z.object({ kind: z.literal('condition'), condition: cellCondition }),
  /** A container became running or completed, or its `routable` changed. A task's `running` need not be reported. */
  z.object({ kind: z.literal('report'), report }),
  /** Every container again, each 30 s, as a safety net. */
  z.object({ kind: z.literal('inventory'), containers: z.array(report) }),
  /** The cell is shutting down, and takes no more work. Its containers may run on. */
  z.object({ kind: z.literal('leaving') }),
  /** Its machine is shutting down. It asks for the order to stop this instance, once no router uses that. */
  z.object({ kind: z.literal('retire'), ...container }),
  clockReading,
  ...networkReports,
  ...volumeReports,
]);
export type FromCell = z.infer<typeof fromCell>;

/** A cell that has been without a link for `afterMs` tells the webhook, since a server that is down cannot. */
export const lookoutDuty = z.object({ webhook: z.string(), afterMs: count });
export type LookoutDuty = z.infer<typeof lookoutDuty>;

export const toCell = z.discriminatedUnion('kind', [
  /** At a shutdown, instances with a higher stop rank stop first. Those that it has are listed by id, unless all are 0. */
  z.object({ kind: z.literal('welcome'), stopRanks: z.record(z.string(), count).optional() }),
  /** Instead of a welcome. The cell says why, and dials again later unless that is pointless. */
  z.object({ kind: z.literal('refused'), reason: z.string(), final: z.boolean() }),
  /** Ignored if the cell holds that id. `definition` is an encoded DesiredLRP for an instance, else a TaskDefinition. */
  z.object({ kind: z.literal('run'), ...container, definition: base64, stopRank: count.optional() }),
  /** Ends the container, which is then reported as completed and stopped. An unknown id is ignored. */
  z.object({
    kind: z.literal('stop'),
    id: z.string(),
    /** How long calls from other services may first go on. */
    drainMs: count.optional(),
  }),
  /** No router uses this `failing` instance any more. */
  z.object({ kind: z.literal('unrouted'), id: z.string() }),
  /** Its completion is committed: the cell may drop it, start mark and all, and keeps only its logs. */
  z.object({ kind: z.literal('forget'), id: z.string() }),
  /** For the cell to keep in its data folder. It shows a later server how far the store had got. */
  z.object({ kind: z.literal('mark'), mark: z.string() }),
  /** It holds until the next of these, or the next welcome. */
  z.object({ kind: z.literal('lookout'), duty: lookoutDuty.optional() }),
  networkUpdate,
  volumeOrders,
]);
export type ToCell = z.infer<typeof toCell>;
