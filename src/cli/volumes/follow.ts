import { getVolumeOperation, listVolumes } from '../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { describeOperation, nameOfOperation } from '../../api/volumes/words.js';
import { type ApiClient, ApiError } from '../../client/api-client.js';
import { startProgress } from '../output/progress.js';
import { note, printable } from '../output/style.js';
import { poll } from '../reconnect.js';

/** Shows progress until the operation is done, and throws its cause if it fails. The server does the work. */
export async function followOperation(
  client: ApiClient,
  { id }: VolumeOperation,
  { quiet = false } = {},
): Promise<VolumeOperation> {
  const progress = quiet ? undefined : startProgress();
  const answers = poll(() => client.call(getVolumeOperation, { id }));
  try {
    for (;;) {
      const operation = (await answers.next()).value as VolumeOperation;
      const { service, phase, error } = operation;
      if (phase === 'done') return operation;
      if (phase === 'failed')
        throw new Error(printable(`${service}: the ${nameOfOperation(operation)} failed: ${error}`));
      progress?.show([printable(`${service}: ${describeOperation(operation)}`)]);
    }
  } finally {
    progress?.stop();
    await answers.return(undefined);
  }
}

/**
 * For a call that begins an operation. A service has one at a time, and a scheduled backup may come at any moment, so
 * a refusal is final only once no backup is in the way.
 */
export async function afterBackup<Answer>(
  client: ApiClient,
  { app, service: name }: { app: string; service: string },
  begin: () => Promise<Answer>,
): Promise<Answer> {
  try {
    return await begin();
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
  }
  const { operations, volumes } = await client.call(listVolumes, { app });
  const service = `${app}/${name}`;
  const backup = operations.find((one) => one.service === service && one.kind === 'backup');
  if (backup && volumes.some(({ cellId, connected }) => cellId === backup.cellId && connected)) {
    note(`Waiting for the backup of ${service} that is under way. \`skep volume cancel ${service}\` calls it off.`);
    const answers = poll(() => client.call(getVolumeOperation, { id: backup.id }));
    for await (const { endedAt } of answers) if (endedAt) break;
  }
  return begin();
}
