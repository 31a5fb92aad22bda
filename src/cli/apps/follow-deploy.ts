import { type Applied, getApp } from '../../api/apps/apps.js';
import type { ApiClient } from '../../client/api-client.js';
import { print } from '../output/style.js';
import { awaitHealthy } from './await-healthy.js';
import { printChanges } from './changes.js';
import { imageWarner } from './images.js';

/** Shows what a deploy changes, and waits for its end unless detached. Throws if it fails. */
export async function followDeploy(
  client: ApiClient,
  applied: Applied,
  { detach }: { detach?: boolean },
): Promise<void> {
  printChanges(applied.changes, { fields: false });
  const warn = imageWarner();
  warn(applied.images);
  if (detach) return print(`The server goes on by itself. Follow it with: skep status ${applied.app}`);
  await awaitHealthy(client, applied, `Revision ${applied.revision} is live`);
  if (!applied.images?.some(({ digest }) => digest === undefined)) return;
  // The deploy itself looked some of them up. It has succeeded, whatever becomes of this call.
  const status = await client.call(getApp, { app: applied.app, instances: 0 }).catch(() => undefined);
  warn(status?.revisions.find(({ number }) => number === applied.revision)?.images);
}
