import { getApp } from '../../api/apps/apps.js';
import { cancelVolumeOperation, listVolumes, moveVolumes } from '../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { nameOfOperation } from '../../api/volumes/words.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import { awaitHealthy } from '../apps/await-healthy.js';
import { confirm } from '../output/confirm.js';
import { print, printJson } from '../output/style.js';
import { parseService } from '../subject.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { afterBackup, followOperation } from './follow.js';

export interface MoveOptions extends TargetOptions {
  yes?: boolean;
  detach?: boolean;
  json?: boolean;
}

/** After a move or a restore: waits until the service is healthy on its new data, if it is to run at all. */
export async function awaitService(client: ApiClient, operation: VolumeOperation): Promise<void> {
  const { app, service } = parseService(operation.service);
  const status = await client.call(getApp, { app, instances: 0 }).catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  });
  if (status?.services.some(({ name, desired }) => name === service && desired > 0))
    await awaitHealthy(client, { app, service, time: operation.endedAt! });
}

export async function move(subject: string, cell: string, options: MoveOptions): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const request = { ...parseService(subject), cell };
  const { from } = await afterBackup(client, request, () => client.call(moveVolumes, { ...request, dryRun: true }));
  await confirm(`Move ${subject} from ${from} to ${cell}? It stops for a moment at the end.`, options);
  const begun = await afterBackup(client, request, () => client.call(moveVolumes, request));
  if (options.json) return printJson(options.detach ? begun : await followOperation(client, begun, { quiet: true }));
  print(`Moving ${subject} from ${from} to ${cell}. The server goes on if you leave.`);
  if (options.detach) return;
  const done = await followOperation(client, begun);
  print(`${subject} is on ${cell}. The old copy stays on ${from} until: skep volume remove ${subject} --copies`);
  await awaitService(client, done);
}

export async function cancel(subject: string, options: TargetOptions): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const { operations } = await client.call(listVolumes, { app: parseService(subject).app });
  const found = operations.find(({ service }) => service === subject);
  if (!found) throw new Error(`nothing is being done to the volumes of ${subject}`);
  const { phase } = await client.call(cancelVolumeOperation, { id: found.id });
  if (phase === 'done') throw new Error(`it is too late: the ${nameOfOperation(found)} of ${subject} is done`);
  print(`Cancelled the ${nameOfOperation(found)} of ${subject}.`);
}
