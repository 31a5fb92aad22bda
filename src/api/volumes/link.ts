// What a cell and its server say about volumes. Each message states all that is, or should be, so any may be repeated.
import * as z from 'zod';
import { jsonObject, volumeProgress } from './operations.js';

const volumeId = z.string().max(4096);

/** One folder of data on a cell. */
export const volumeCopy = z.object({
  id: volumeId,
  generation: z.int(),
  bytes: z.number().optional(),
  /** Set for a copy that no container can get any more. A service's volumes that were kept together share its name. */
  kept: z.object({ copy: z.string(), cause: z.enum(['replaced', 'set-aside']), at: z.iso.datetime() }).optional(),
});
export type VolumeCopy = z.infer<typeof volumeCopy>;

const volumeJob = z.object({
  id: z.string(),
  /** `swap`, or the kind of its operation. */
  kind: z.string(),
  operation: z.string(),
  volumes: z.array(volumeId),
  generation: z.int(),
  input: z.unknown().optional(),
});
export type VolumeJob = z.infer<typeof volumeJob>;

/** The input of a `remove` job. A copy without the name of a kept one is the volume itself, at that generation. */
export const removal = z.object({
  copies: z.array(z.object({ id: volumeId, generation: z.int(), copy: z.string().optional() })),
});
export type Removal = z.infer<typeof removal>;

/** The input of a `revert` job. */
export const reversion = z.object({ copy: z.string() });

export const volumeOrders = z.object({
  kind: z.literal('volume-orders'),
  /** The cell aborts any other that it is doing. */
  jobs: z.array(volumeJob),
  /** The unfinished operations. The cell deletes what any other has staged. */
  operations: z.array(z.string()),
  /** Copies whose volume lives elsewhere by now. The cell sets each aside once no container holds it. */
  outdated: z.array(volumeCopy.pick({ id: true, generation: true })),
});
export type VolumeOrders = z.infer<typeof volumeOrders>;

const jobReport = z.object({
  kind: z.literal('volume-job'),
  id: z.string(),
  operation: z.string(),
  state: z.enum(['running', 'done', 'failed']),
  progress: volumeProgress.optional(),
  result: jsonObject.optional(),
  error: z.string().max(10_000).optional(),
});
export type JobReport = z.infer<typeof jobReport>;

export const volumeReports = [
  z.object({ kind: z.literal('volume-copies'), copies: z.array(volumeCopy) }),
  jobReport,
] as const;
export type VolumeReport = z.infer<(typeof volumeReports)[number]>;

/** What goes with a volume's data to another cell. One that no container has had yet has no owner. */
export const volumeLabel = z.object({
  id: volumeId,
  owner: z.object({ uid: z.int(), gid: z.int() }).optional(),
  filled: z.literal(true).optional(),
});
export type VolumeLabel = z.infer<typeof volumeLabel>;

/** The answer to `volume-measure`, as one line. */
export const measurement = z.object({ labels: z.array(volumeLabel), bytes: z.number() });

/** The lines that the receiving cell answers with. A pass counts once it is on the disk. */
export const receipt = z.object({ bytes: z.number(), passes: z.int() });

/** The server asks the sending cell for each pass with one of these, as a line. */
export const PASS = { live: 'live', last: 'last' } as const;

export const volumeStreams = [
  /** The cell measures these volumes, or else all of its copies, and reports their sizes. */
  z.object({ kind: z.literal('volume-measure'), volumes: z.array(volumeId).optional() }),
  z.object({ kind: z.literal('volume-send'), labels: z.array(volumeLabel) }),
  /** It takes the sender's bytes, and seals the staged data when they end after a whole pass. */
  z.object({ kind: z.literal('volume-receive'), operation: z.string(), generation: z.int(), ...measurement.shape }),
] as const;
export type VolumeStream = z.infer<(typeof volumeStreams)[number]>;
