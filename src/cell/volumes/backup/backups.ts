// A cell's jobs for a backup and a restore.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Duplex } from 'node:stream';
import type * as z from 'zod';
import { type BackupInput, backupInput, type BackupResult, restoreInput } from '../../../api/backups/jobs.js';
import { isFolder, type RepositoryAction } from '../../../api/backups/repository.js';
import type { Clock } from '../../../platform/clock.js';
import { Slots } from '../../../platform/slots.js';
import { keyOf } from '../../container/containers.js';
import type { Running } from '../../container/running.js';
import { endLeftPauses } from '../../pause.js';
import { removeTree } from '../../remove-tree.js';
import { bytesUsedBy } from '../copy/disk.js';
import type { VolumeFolders } from '../folders.js';
import type { JobHandler } from '../agent.js';
import type { Volumes } from '../volumes.js';
import { copyConsistently, type Holder, awaitSteadyHolder } from './consistent-copy.js';
import { type Contents, CONTENTS_FILE, readContents, VOLUMES_FOLDER, writeContents } from './contents.js';
import { sharesDisk } from './disks.js';
import { writeDump } from './dump.js';
import { digHoles, listHoles, SPARSE_LIST } from './holes.js';
import { LINK_LIST, listLinks, mendLinks } from './links.js';
import type { Run } from './restic.js';
import { needRoom, whileRoomLasts } from './room.js';
import { RepositoryServer } from './serve-repository.js';
import { DUMP_FILE, fetchSnapshot, saveSnapshot } from './snapshots.js';

type Job = Parameters<JobHandler>[0];
type JobContext = Parameters<JobHandler>[1];

/** A check or a prune of a large repository takes long. */
const LOCK_PATIENCE_MS = 2 * 3_600_000;

export interface BackupParts {
  /** The cell's own for backups, on the disk of its volumes. */
  folder: string;
  folders: VolumeFolders;
  volumes: Volumes;
  /** By id. */
  running: ReadonlyMap<string, Running>;
  clock: Clock;
}

interface Taken {
  entries: string[];
  volumes: string[];
  bytes: number;
  pausedMs?: number;
}

function inputOf<Input>(schema: z.ZodType<Input>, { input }: Job): Input {
  if (!(input as { access?: unknown }).access) throw new Error('backup.repository or backup.password has been unset');
  return schema.parse(input);
}

const lockOf = ({ progress }: JobContext): Run['lock'] => ({
  patienceMs: LOCK_PATIENCE_MS,
  waiting: () => progress({ text: 'waiting for the repository, which is being checked or pruned' }),
});

export class Backups {
  readonly #repository: RepositoryServer;
  readonly #pauses: string;
  /** One backup at a time, so that two do not count on the same free space. */
  readonly #turns = new Slots(1);

  constructor(private readonly parts: BackupParts) {
    this.#pauses = join(parts.folder, 'pauses');
    endLeftPauses(this.#pauses);
    this.#repository = new RepositoryServer(parts.folder, parts.clock);
  }

  serve(wish: RepositoryAction, stream: Duplex): Promise<void> {
    return this.#repository.serve(wish, stream);
  }

  readonly backUp: JobHandler = (job, context) => {
    const { signal, progress } = context;
    const input = inputOf(backupInput, job);
    const { access, command, cluster, service } = input;
    progress({ text: 'waiting for another backup on its cell' });
    return this.#turns.use(async (): Promise<BackupResult> => {
      progress({ text: 'opening the repository' });
      const restic = this.#repository.resticFor(access);
      await restic.open(signal);
      return this.#inScratch(job, async (folder) => {
        const { entries, volumes, bytes, pausedMs } = await (command
          ? this.#dump(job, command, folder, context)
          : this.#copy(job, input, folder, context));
        const text = 'saving to the repository';
        progress({ text });
        const snapshot = await saveSnapshot(
          restic,
          { kind: command ? 'dump' : 'volumes', cluster, service, volumes, bytes },
          {
            folder,
            entries,
            signal,
            lock: lockOf(context),
            // restic's own total begins small, and grows as it finds the files.
            progress: (doneBytes, totalBytes) => progress({ text, doneBytes, totalBytes: Math.max(totalBytes, bytes) }),
          },
        );
        const isNear = isFolder(access.location) && sharesDisk(access.location, folder);
        return { snapshot, bytes, pausedMs, sharesDisk: isNear || undefined };
      });
    }, signal);
  };

  readonly restore: JobHandler = async (job, context) => {
    const { signal, progress } = context;
    const { folders, clock } = this.parts;
    const { access, snapshot, bytes, sources } = inputOf(restoreInput, job);
    const restic = this.#repository.resticFor(access);
    await restic.open(signal);
    await this.#inScratch(job, async (folder) => {
      for (const id of job.volumes) await removeTree(folders.stage(job.operation, id));
      needRoom(folder, bytes, 'the snapshot');
      progress({ text: `fetching the snapshot ${snapshot}` });
      await whileRoomLasts({ folder, clock, signal }, 'the snapshot', (signal) =>
        fetchSnapshot(restic, snapshot, folder, { signal, lock: lockOf(context) }),
      );
      await digHoles(folder);
      await mendLinks(folder);
      const contents = readContents(folder);
      const staged = job.volumes.map((id) => {
        const name = sources[id]!;
        renameSync(join(folder, VOLUMES_FOLDER, name), folders.stage(job.operation, id));
        return { id, ...contents.volumes[name]! };
      });
      await folders.seal(job.operation, job.generation, staged);
    });
  };

  /** An attempt that a restart of the cell cut short may have left something. */
  async #inScratch<Value>({ operation }: Job, work: (folder: string) => Promise<Value>): Promise<Value> {
    const folder = join(this.parts.folders.workFolder(operation), 'snapshot');
    await removeTree(folder);
    mkdirSync(folder, 0o700);
    return work(folder).finally(() => removeTree(folder));
  }

  #holder({ volumes }: Job): Holder {
    const key = volumes.map((id) => this.parts.volumes.holderOf(id)).find(Boolean);
    return key === undefined ? key : { key, running: [...this.parts.running].find(([id]) => keyOf(id) === key)?.[1] };
  }

  async #dump(job: Job, command: readonly string[], folder: string, { signal, progress }: JobContext): Promise<Taken> {
    const { clock } = this.parts;
    progress({ text: 'running backup.command' });
    const { running } = (await awaitSteadyHolder({ holder: () => this.#holder(job), clock, signal })) ?? {};
    if (!running) throw new Error('backup.command runs in an instance, and none is running');
    const bytes = await whileRoomLasts({ folder, clock, signal }, 'the dump', (signal) =>
      writeDump(running, command, join(folder, DUMP_FILE), signal),
    );
    return { entries: [DUMP_FILE], volumes: [], bytes };
  }

  async #copy(job: Job, { maxPauseMs }: BackupInput, folder: string, { signal, progress }: JobContext): Promise<Taken> {
    const { folders, clock } = this.parts;
    const holder = (): Holder => this.#holder(job);
    const text = 'copying while the service runs';
    progress({ text });
    // A new volume is filled as its first instance is made.
    await awaitSteadyHolder({ holder, clock, signal });
    const contents: Contents = { volumes: {} };
    const trees = job.volumes.map((id) => {
      const [name, from, description] = [posix.basename(id), folders.dataOf(id), folders.describe(id)];
      if (!description || !existsSync(from)) throw new Error(`the cell has no data for the volume ${id}`);
      contents.volumes[name] = { owner: description.owner, filled: description.filled };
      mkdirSync(join(folder, VOLUMES_FOLDER, name), { recursive: true, mode: 0o700 });
      return { from, to: join(folder, VOLUMES_FOLDER, name) };
    });
    mkdirSync(this.#pauses, { recursive: true });
    const pausedMs = await copyConsistently({
      ...{ trees, holder, clock, signal, scratch: folder },
      pause: { file: join(this.#pauses, job.operation), limitMs: maxPauseMs },
      progress: (doneBytes, totalBytes) => progress({ text, doneBytes, totalBytes }),
    });
    writeContents(folder, contents);
    await listHoles(folder);
    await listLinks(folder);
    return {
      entries: [CONTENTS_FILE, SPARSE_LIST, LINK_LIST, VOLUMES_FOLDER],
      volumes: Object.keys(contents.volumes),
      bytes: await bytesUsedBy(join(folder, VOLUMES_FOLDER)),
      pausedMs: pausedMs && Math.ceil(pausedMs),
    };
  }
}
