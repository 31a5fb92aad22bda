// All that a machine leaves behind when it is gone: its services' volumes, its cell, its router and its place in the context.
import { type CellSummary, listCells, removeCell } from '../../api/cells.js';
import { revokeCredentials } from '../../api/identity.js';
import { listRouters, removeRouter } from '../../api/routing/routers.js';
import { listVolumes, type VolumeSummary } from '../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import { LOCAL_CONTEXT, readContext, withoutCell, writeContext } from '../contexts/store.js';
import { confirm } from '../output/confirm.js';
import { print, printable } from '../output/style.js';
import { age } from '../output/words.js';
import { parseService } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { keepStoreBackedUp } from '../volumes/backup.js';
import { awaitService } from '../volumes/move.js';
import { planRestore } from '../volumes/restore.js';

export interface RemoveFlags extends TargetOptions {
  startEmpty?: boolean;
  yes?: boolean;
}

const isConnected = ({ status }: CellSummary): boolean => status === 'ready' || status === 'faulty';

/** A move leaves its old copy behind, which may have writes that the latest snapshot lacks. */
function newerCopyOf(service: string, volumes: readonly VolumeSummary[], sinceTime = ''): string {
  const [kept] = volumes
    .filter((one) => one.service === service && one.state === 'set-aside' && one.connected && one.keptAt! > sinceTime)
    .sort((a, b) => b.keptAt!.localeCompare(a.keptAt!));
  if (!kept) return '';
  const how = `To start from that instead, run \`skep volume revert ${service} ${kept.copy}\``;
  return `\nThe cell ${kept.cellId} has a copy of ${service} that was set aside ${age(kept.keptAt!)} ago. ${how}.`;
}

/** The services in use whose volumes are on that cell: those that can be restored, with from what, and the others, with why not. */
async function servicesOn(
  client: ApiClient,
  cellId: string,
  { startEmpty }: RemoveFlags,
): Promise<{ restorable: Map<string, string>; empty: Map<string, string>; unused: string[] }> {
  const { volumes } = await client.call(listVolumes, {});
  const own = volumes.filter((one) => one.cellId === cellId && !one.copy);
  const inUse = new Set(own.filter(({ state }) => state === 'in-use' || state === 'missing').map((one) => one.service));
  const [restorable, empty] = [new Map<string, string>(), new Map<string, string>()];
  for (const service of inUse) {
    try {
      const { what, time } = await planRestore(client, parseService(service));
      restorable.set(service, `${what}.${newerCopyOf(service, volumes, time)}`);
    } catch (cause) {
      if (!(cause instanceof ApiError)) throw cause;
      const advice = 'Nothing was changed. To start it with empty volumes instead, give --start-empty.';
      const why = `${printable(cause.message)}${newerCopyOf(service, volumes)}`;
      if (!startEmpty) throw new Error(`${service} cannot be restored: ${why}\n${advice}`, { cause });
      empty.set(service, why);
    }
  }
  return { restorable, empty, unused: own.filter(({ service }) => !inUse.has(service)).map(({ id }) => id) };
}

/** Those at the cell's address. Where another cell has that address too, they may be of its machine. */
async function routersBeside(client: ApiClient, cell: CellSummary, cells: readonly CellSummary[]): Promise<string[]> {
  if (cells.some((other) => other !== cell && other.address === cell.address && !isConnected(other))) return [];
  const { routers } = await client.call(listRouters, {});
  return routers.filter((one) => one.internalHost === cell.address && one.status !== 'ready').map(({ name }) => name);
}

/** Its credentials are on the lost machine's disk, and would get their finder the private keys of all routes. */
async function dismissRouter(client: ApiClient, name: string): Promise<void> {
  await client.call(revokeCredentials, { role: 'router', name }).catch((error: unknown) => {
    // A router of an insecure cluster has no identity.
    if (!(error instanceof ApiError && error.status === 404)) throw error;
  });
  await client.call(removeRouter, { name });
}

export async function removeMachine(id: string, flags: RemoveFlags): Promise<void> {
  const client = new ApiClient(resolveTarget(flags));
  const { cells } = await client.call(listCells, {});
  const cell = cells.find((known) => known.id === id);
  if (!cell) throw new Error(`there is no cell ${id}. \`skep cells\` lists the machines' cells.`);
  if (isConnected(cell)) {
    const advice = `run \`skep drain ${id} --move-volumes\`, and then switch the machine off or run \`sudo skep uninstall\` on it`;
    throw new Error(`the cell ${id} is connected. To give its machine up, first ${advice}.`);
  }
  const { restorable, empty, unused } = await servicesOn(client, id, flags);
  for (const [service, what] of restorable) print(`${service} goes back to ${what}`);
  for (const [service, why] of empty)
    print(`${service} starts with empty volumes, since it cannot be restored: ${why}`);
  for (const volume of unused) print(`${volume} is not in use, and is forgotten. Its snapshots stay.`);
  await confirm(`Forget the machine of the cell ${id} for good?`, flags);

  // Before the cell goes, or the services would start empty. Each is planned anew, since the last has taken room.
  const restored: VolumeOperation[] = [];
  for (const service of restorable.keys())
    restored.push(await (await planRestore(client, parseService(service))).carryOut());
  const routers = await routersBeside(client, cell, cells);
  for (const name of routers) await dismissRouter(client, name);
  await client.call(removeCell, { cell: id });
  if (flags.context && flags.context !== LOCAL_CONTEXT) writeContext(withoutCell(readContext(flags.context), id));
  print(`Removed the cell ${id}${routers.map((name) => ` and the router ${printable(name)}`).join('')}.`);
  if (routers.length > 0) print(`Take its address, ${printable(cell.address)}, out of your DNS records.`);
  for (const done of restored) await awaitService(client, done);
  await keepStoreBackedUp(client);
}
