import { type Applied, getApp } from '../../api/apps/apps.js';
import type { ApiClient } from '../../client/api-client.js';
import { note, print } from '../output/style.js';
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
  const { app, revision } = applied;
  function interrupted(): void {
    note(`the deploy goes on. skep status ${app} shows it, and skep build cancel ${app} stops a build.`);
    // Ending by the signal itself lets a calling script stop too.
    process.kill(process.pid, 'SIGINT');
  }
  // `skep dev --apply` has a use of its own for the signal.
  if (process.listenerCount('SIGINT') === 0) process.once('SIGINT', interrupted);
  await awaitHealthy(client, applied, `Revision ${revision} is live`).finally(() => process.off('SIGINT', interrupted));
  if (!applied.images?.some(({ digest }) => digest === undefined)) return;
  // The deploy itself looked some of them up. It has succeeded, whatever becomes of this call.
  const status = await client.call(getApp, { app, instances: 0 }).catch(() => undefined);
  warn(status?.revisions.find(({ number }) => number === revision)?.images);
}
