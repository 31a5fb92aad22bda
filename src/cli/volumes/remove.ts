import { formatBytes } from '../../api/format.js';
import { listVolumes, removeVolumes, type VolumeSummary } from '../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { ApiClient } from '../../client/api-client.js';
import { confirm } from '../output/confirm.js';
import { print, printable } from '../output/style.js';
import { parseService } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { afterBackup, followOperation } from './follow.js';

export interface RemoveOptions extends TargetOptions {
  copy?: string;
  copies?: boolean;
  yes?: boolean;
}

function describe({ id, state, copy, cellId, bytes }: VolumeSummary): string {
  const what = copy ? `the ${state} copy ${copy} of ${id}` : state === 'unclaimed' ? `the unclaimed copy of ${id}` : id;
  return printable(`${what} on ${cellId}${bytes === undefined ? '' : ` (${formatBytes(bytes)})`}`);
}

function choose(subject: string, own: VolumeSummary[], { copy, copies }: RemoveOptions): VolumeSummary[] {
  const kept = own.filter((volume) => volume.copy);
  const chosen = own.filter((volume) => (copies ? volume.copy : volume.copy === copy));
  if (own.length === 0) throw new Error(`${subject} has no volumes; \`skep volume list\` shows those there are`);
  const hint =
    kept.length > 0
      ? ` To delete the copies that are kept of it, add --copies, or --copy ${kept[0]!.copy} for one.`
      : '';
  if (chosen.some(({ state }) => state === 'in-use'))
    throw new Error(
      `${subject} is in use. First take it out of the manifest, remove the app, or scale the service to 0.${hint}`,
    );
  if (chosen.length > 0) return chosen;
  if (copy !== undefined) throw new Error(`${subject} has no copy ${copy}; \`skep volume list\` shows those there are`);
  throw new Error(copies ? `no copies are kept of ${subject}` : `${subject} itself is gone already.${hint}`);
}

/** `subject` is `APP/SERVICE`, or the id of one volume. */
export async function remove(subject: string, options: RemoveOptions): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const { volumes } = await client.call(listVolumes, { sizes: 'measure' });
  const own = volumes.filter(({ id, service }) => [id, service].includes(subject));
  const chosen = choose(subject, own, options);
  const away = chosen.find(({ connected }) => !connected)?.cellId;
  if (away !== undefined)
    throw new Error(`the cell ${away} is not connected. If it is gone for good, run: skep cells remove ${away}`);
  await confirm(`Delete ${chosen.map(describe).join(', ')} for good?`, options);
  for (const cell of new Set(chosen.map(({ cellId }) => cellId))) {
    const here = chosen.filter(({ cellId }) => cellId === cell);
    const copies = here.map(({ id, copy }) => ({ id, copy }));
    const begin = (): Promise<VolumeOperation> => client.call(removeVolumes, { cell, copies });
    await followOperation(client, await afterBackup(client, parseService(here[0]!.service), begin));
    for (const volume of here) print(`Deleted ${describe(volume)}.`);
  }
  if (!options.copy && own.some((volume) => volume.copy && !chosen.includes(volume)))
    print(`Older copies are still kept. To delete them: skep volume remove ${subject} --copies`);
}
