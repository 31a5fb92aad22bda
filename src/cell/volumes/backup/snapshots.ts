// How skep's snapshots are told apart in a repository: by their tags. docs/reference/backups.md describes the format.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import * as z from 'zod';
import type { Snapshot } from '../../../api/backups/repository.js';
import { splitLines } from '../../../platform/lines.js';
import { removeTree } from '../../remove-tree.js';
import type { Restic, Run } from './restic.js';

const FORMAT = 1;
const LIST_MS = 5 * 60_000;

export const STORE_FILE = 'cluster.backup';
export const DUMP_FILE = 'dump';

const listed = z.array(z.object({ id: z.string(), time: z.string(), tags: z.array(z.string()).nullish() })).nullable();

/** What selects the snapshots of a service, or else those of a store. */
export const tagFor = (service: string | undefined): string => (service ? `service=${service}` : 'kind=store');

/** The oldest first. */
export async function listSnapshots(
  restic: Restic,
  service: string | undefined,
  signal: AbortSignal,
): Promise<Snapshot[]> {
  const said = await restic.ask(['snapshots', '--json', '--no-lock', '--tag', tagFor(service)], signal, LIST_MS);
  const all = (listed.parse(JSON.parse(said)) ?? []).flatMap(({ id, time, tags }): Snapshot[] => {
    const values = (name: string): string[] =>
      (tags ?? []).filter((tag) => tag.startsWith(`${name}=`)).map((tag) => tag.slice(name.length + 1));
    const [[format], [kind], [cluster = ''], [bytes]] = [
      values('skep'),
      values('kind'),
      values('cluster'),
      values('bytes'),
    ];
    if (Number(format) > FORMAT)
      throw new Error(
        `the snapshot ${id.slice(0, 8)} has format ${format}, and this skep reads up to ${FORMAT}. Upgrade skep.`,
      );
    if (!format || (kind !== 'volumes' && kind !== 'dump' && kind !== 'store')) return [];
    const volumes = values('volume').sort();
    return [{ id, time: new Date(time).toISOString(), kind, service, volumes, bytes: Number(bytes) || 0, cluster }];
  });
  return all.sort((a, b) => a.time.localeCompare(b.time));
}

export interface Saving extends Pick<Run, 'signal' | 'lock'> {
  /** All that is in it goes into the snapshot, at the top. */
  folder: string;
  entries: readonly string[];
  progress?(doneBytes: number, totalBytes: number): void;
}

/** Resolves to the snapshot's short id. */
export async function saveSnapshot(
  restic: Restic,
  about: Omit<Snapshot, 'id' | 'time'>,
  saving: Saving,
): Promise<string> {
  const { kind, cluster, bytes, service, volumes } = about;
  const tags = [`skep=${FORMAT}`, `kind=${kind}`, `cluster=${cluster}`, `bytes=${bytes}`];
  tags.push(...(service ? [tagFor(service)] : []), ...volumes.map((name) => `volume=${name}`));
  let id: string | undefined;
  const read = async (stdout: Readable): Promise<void> => {
    for await (const line of splitLines(stdout)) {
      if (!line.includes('{"message_type"')) continue;
      const news = JSON.parse(line.slice(line.indexOf('{'))) as Record<string, unknown>;
      if (news.message_type === 'status')
        saving.progress?.(Number(news.bytes_done ?? 0), Number(news.total_bytes ?? 0));
      if (typeof news.snapshot_id === 'string') id = news.snapshot_id.slice(0, 8);
    }
  };
  const { signal, lock, folder: cwd, entries } = saving;
  try {
    // Nothing is taken for unchanged by its times. restic still stores each piece of content only once.
    await restic.run(['backup', '--json', '--force', '--tag', tags.join(), ...entries], { signal, lock, cwd, read });
  } catch (error) {
    // restic saves a snapshot even if it could not read every file.
    if (id && !signal.aborted) await restic.run(['forget', id], { signal, lock }).catch(() => {});
    throw error;
  }
  if (!id) throw new Error('restic named no snapshot');
  return id;
}

/** Into an empty folder. It takes no lock at first, since a repository that is full or read-only has no room for one. */
export async function fetchSnapshot(
  restic: Restic,
  snapshot: string,
  folder: string,
  { signal, lock }: Pick<Run, 'signal' | 'lock'>,
): Promise<void> {
  const sparse = (await restic.ask(['restore', '--help'], signal)).includes('--sparse') ? ['--sparse'] : [];
  const args = ['restore', snapshot, '--quiet', '--target', folder, ...sparse];
  const indexes = async (): Promise<string> =>
    (await restic.ask(['list', 'index', '--no-lock'], signal, LIST_MS)).split('\n').sort().join();
  const before = await indexes();
  try {
    await restic.run([...args, '--no-lock'], { signal });
  } catch (error) {
    // A prune may have moved the data meanwhile. It writes a new index before it deletes any.
    if ((await indexes().catch(() => before)) === before) throw error;
    for (const name of readdirSync(folder)) await removeTree(join(folder, name));
    await restic.run(args, { signal, lock });
  }
}
