import { shortId } from '../../api/backups/choose.js';
import { backUpStore, backUpVolumes, listSnapshots } from '../../api/backups/endpoints.js';
import { backupResult, sameDiskWarning } from '../../api/backups/jobs.js';
import { listCells } from '../../api/cells.js';
import { exactSpan, formatBytes } from '../../api/format.js';
import { getSetting } from '../../api/settings/endpoints.js';
import { ApiClient } from '../../client/api-client.js';
import { messageOf } from '../../platform/errors.js';
import { startProgress } from '../output/progress.js';
import { print, printable, printJson, warn } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { age } from '../output/words.js';
import { parseService } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { afterBackup, followOperation } from './follow.js';

/** Someone who is replacing a machine has more to do than to wait for a backup. */
const PATIENCE_MS = 30_000;

/** Resolves to the snapshot. */
async function awaitStoreBackup(client: ApiClient, ifDue?: boolean, signal?: AbortSignal): Promise<string | undefined> {
  const progress = startProgress();
  progress.show(["backing up the server's store"]);
  try {
    for await (const { snapshot, error } of client.lines(backUpStore, { ifDue }, { signal })) {
      if (error === undefined) return snapshot;
      throw new Error(`the server's store was not backed up: ${printable(error)}`);
    }
    throw new Error("the server did not say how its store's backup ended");
  } finally {
    progress.stop();
  }
}

export async function backUpStoreNow(options: TargetOptions): Promise<void> {
  const snapshot = await awaitStoreBackup(new ApiClient(resolveTarget(options)));
  print(`Saved the server's store to the backup repository as the snapshot ${snapshot}.`);
  print("Restoring it takes backup.password and the server's key file: keep a copy of both elsewhere.");
}

/** After a change of the cluster's machines, which a restore should not have to make again. It only warns. */
export async function keepStoreBackedUp(client: ApiClient): Promise<void> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    const { set } = await client.call(getSetting, { key: 'backup.repository' });
    if (!set || (await client.call(listCells, {})).held) return;
    print(`Backed up the server's store as the snapshot ${await awaitStoreBackup(client, false, signal)}.`);
  } catch (error) {
    if (signal.aborted) print('The server goes on backing up its store.');
    else warn(messageOf(error));
  }
}

export async function backUp(written: string, options: TargetOptions): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const names = parseService(written);
  const begun = await afterBackup(client, names, () => client.call(backUpVolumes, names));
  const operation = await followOperation(client, begun);
  const { snapshot, bytes, pausedMs, sharesDisk } = backupResult.parse(operation.result);
  const pause = pausedMs === undefined ? 'Nothing was paused.' : `It was paused for ${exactSpan(pausedMs)}.`;
  print(`Backed up ${operation.service} (${formatBytes(bytes)}) as the snapshot ${snapshot}. ${pause}`);
  if (sharesDisk) warn(sameDiskWarning([operation.cellId]));
  // The server adds its store if the app has changed since that was last saved.
  await awaitStoreBackup(client, true).catch((error: unknown) => warn(messageOf(error)));
}

export async function snapshots(written: string, options: TargetOptions & { json?: boolean }): Promise<void> {
  const { app, service } = parseService(written);
  const { snapshots, cluster } = await new ApiClient(resolveTarget(options)).call(listSnapshots, { app, service });
  if (options.json) return printJson(snapshots);
  if (snapshots.length === 0)
    return print(`${app}/${service} has no snapshots. \`skep volume backup ${app}/${service}\` makes one.`);
  const rows = snapshots.map((one) => [
    shortId(one.id),
    one.time.slice(0, 19).replace('T', ' '),
    age(one.time),
    formatBytes(one.bytes),
    `${one.kind === 'dump' ? '(dump)' : printable(one.volumes.join(', '))}${one.cluster === cluster ? '' : ' (of another cluster)'}`,
  ]);
  process.stdout.write(formatTable(['SNAPSHOT', 'TIME (UTC)', 'AGE', 'SIZE', 'VOLUMES'], rows));
}
