import type { Applied } from '../../api/apps/apps.js';
import type { ApiClient } from '../../client/api-client.js';
import { print } from '../output/style.js';
import { awaitHealthy } from './await-healthy.js';
import { printChanges } from './changes.js';

/** Shows what a deploy changes, and waits for its end unless detached. Throws if it fails. */
export async function followDeploy(
  client: ApiClient,
  applied: Applied,
  { detach }: { detach?: boolean },
): Promise<void> {
  printChanges(applied.changes, { fields: false });
  if (detach) return print(`The server goes on by itself. Follow it with: skep status ${applied.app}`);
  await awaitHealthy(client, applied, `Revision ${applied.revision} is live`);
}
