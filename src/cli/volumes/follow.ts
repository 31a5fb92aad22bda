import { getVolumeOperation } from '../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import { describeOperation, nameOfOperation } from '../../api/volumes/words.js';
import type { ApiClient } from '../../client/api-client.js';
import { startProgress } from '../output/progress.js';
import { printable } from '../output/style.js';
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
