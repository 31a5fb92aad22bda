// The restic repository, and what a server asks a cell to do with it. Only cells run restic: an installed server is
// confined, and could neither write to a folder nor use root's SSH keys.
import * as z from 'zod';
import { backupKeep } from '../../manifest/manifest.js';

/** From the `backup.*` settings. */
export const repositoryAccess = z.object({
  location: z.string(),
  password: z.string(),
  env: z.record(z.string(), z.string()),
  /** Of the repository that was set up there. Any other is refused, as when a disk is not mounted. */
  id: z.string().optional(),
  /** The cells that were removed last. A lock that a host of such a name took before then has no owner any more. */
  removed: z.array(z.object({ cellId: z.string(), at: z.iso.datetime() })).optional(),
});
export type RepositoryAccess = z.infer<typeof repositoryAccess>;

export const isFolder = (location: string): boolean => location.startsWith('/');

export const snapshot = z.object({
  id: z.string(),
  time: z.iso.datetime(),
  kind: z.enum(['volumes', 'dump', 'store']),
  service: z.string().optional().describe('APP/SERVICE. Absent for the store.'),
  volumes: z.array(z.string()).describe('The names of the volumes in it.'),
  bytes: z.number(),
  cluster: z.string().describe('The id of the cluster that made it.'),
});
export type Snapshot = z.infer<typeof snapshot>;

const access = repositoryAccess;

const repositoryAction = z.discriminatedUnion('action', [
  /** Makes the repository if there is none. With a `formerPassword` that opens it, adds the new one. */
  z.object({ action: z.literal('set-up'), access, formerPassword: z.string().optional() }),
  z.object({ action: z.literal('list'), access, service: z.string().optional() }),
  /** The server's backup follows on the stream. */
  z.object({ action: z.literal('store'), access, cluster: z.string() }),
  /** Drops snapshots of this cluster: a service's, or else the store's. */
  z.object({
    action: z.literal('forget'),
    access,
    cluster: z.string(),
    rules: z.array(z.object({ service: z.string().optional(), keep: backupKeep })),
  }),
  z.object({ action: z.literal('prune'), access }),
  z.object({ action: z.literal('check'), access }),
  /** Answered with the dump's bytes instead of a line. */
  z.object({ action: z.literal('dump'), access, snapshot: z.string() }),
  /** One cell leaves a mark in a folder, the others look for it, and the first takes it away. */
  z.object({ action: z.literal('mark'), folder: z.string(), mark: z.uuid(), step: z.enum(['leave', 'find', 'take']) }),
]);
export type RepositoryAction = z.infer<typeof repositoryAction>;

export const repositoryRequest = z.object({ kind: z.literal('repository'), wish: repositoryAction });

export const repositoryAnswer = z.object({
  fault: z.string().optional(),
  /** The fault may be this machine's alone, so another cell is worth asking. */
  isLocal: z.boolean().optional(),
  /** Of the repository that was set up, or of the snapshot that was made. */
  id: z.string().optional(),
  snapshots: z.array(snapshot).optional(),
  forgotten: z.int().optional(),
  /** The folder is on the same disk as the cell's volumes. */
  sharesDisk: z.boolean().optional(),
});
export type RepositoryAnswer = z.infer<typeof repositoryAnswer>;
