import { statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type * as z from 'zod';
import { readDump, restoreVolumes } from '../../api/backups/endpoints.js';
import { restoreDetails } from '../../api/backups/jobs.js';
import { formatBytes } from '../../api/format.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { ApiClient } from '../../client/api-client.js';
import { causeOf } from '../../platform/errors.js';
import { replaceFileWith } from '../../platform/files.js';
import { confirmReplacing, downloadTo } from '../download.js';
import { confirm } from '../output/confirm.js';
import { print } from '../output/style.js';
import { age } from '../output/words.js';
import { parseService } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { followOperation } from './follow.js';
import { awaitService } from './move.js';

export interface RestoreFlags extends TargetOptions {
  from?: string;
  cell?: string;
  dump?: string;
  yes?: boolean;
}

/** The file gets its name only when it is whole. */
async function fetchDump(
  client: ApiClient,
  owner: string,
  snapshot: string,
  path: string,
  flags: RestoreFlags,
): Promise<void> {
  if (path !== '-') await confirmReplacing(path, 'the dump', flags);
  const response = await client.open(readDump, { ...parseService(owner), snapshot });
  try {
    if (path === '-') return await pipeline(response, process.stdout, { end: false });
    await replaceFileWith(path, (draft) => downloadTo(draft, response), { durable: true });
  } catch (cause) {
    throw new Error(`the dump was not fetched whole: ${causeOf(cause)}`, { cause });
  }
  print(`Saved the dump (${formatBytes(statSync(path).size)}) to ${path}.`);
}

export interface RestorePlan {
  readonly service: string;
  readonly cellId: string;
  /** Names the snapshot, with its age and size. */
  readonly what: string;
  /** Of the snapshot. */
  readonly time: string;
  /** Restores exactly that snapshot, even if a newer one has come since. */
  carryOut(): Promise<VolumeOperation>;
}

/** Throws if the restore could not begin. */
export async function planRestore(
  client: ApiClient,
  request: z.input<typeof restoreVolumes.input>,
): Promise<RestorePlan> {
  const { service, cellId, details } = await client.call(restoreVolumes, { ...request, dryRun: true });
  const chosen = restoreDetails.parse(details);
  const whose = chosen.from === service ? '' : ` of ${chosen.from}`;
  const what = `the snapshot ${chosen.snapshot}${whose} (${age(chosen.time)} old, ${formatBytes(chosen.bytes)})`;
  async function carryOut(): Promise<VolumeOperation> {
    const begun = await client.call(restoreVolumes, { ...request, snapshot: chosen.snapshot, cell: cellId });
    const done = await followOperation(client, begun);
    print(`Restored ${service} on ${cellId} from ${what}.`);
    return done;
  }
  return { service, cellId, what, time: chosen.time, carryOut };
}

export async function restore(written: string, wanted: string | undefined, flags: RestoreFlags): Promise<void> {
  const client = new ApiClient(resolveTarget(flags));
  const snapshot = wanted?.trim().toLowerCase() ?? 'latest';
  if (flags.dump !== undefined) return fetchDump(client, flags.from ?? written, snapshot, flags.dump, flags);
  const from = flags.from === undefined ? undefined : parseService(flags.from);
  const plan = await planRestore(client, { ...parseService(written), from, snapshot, cell: flags.cell });
  await confirm(`Replace the data of ${plan.service} with ${plan.what}, and restart it on ${plan.cellId}?`, flags);
  const done = await plan.carryOut();
  print(`Any data that it replaced stays until: skep volume remove ${plan.service} --copies`);
  await awaitService(client, done);
}
