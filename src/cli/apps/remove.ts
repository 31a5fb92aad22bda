import { getApp, removeApp, watchApp } from '../../api/apps/apps.js';
import { getSecrets } from '../../api/apps/secrets.js';
import { listResources } from '../../api/resources.js';
import { listVolumes } from '../../api/volumes/endpoints.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { confirm } from '../output/confirm.js';
import { startProgress } from '../output/progress.js';
import { print } from '../output/style.js';
import { count } from '../output/words.js';
import { reconnecting } from '../reconnect.js';
import { awaitDeleted } from '../resources/follow.js';
import { confirmLoss } from '../resources/plan.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';

export async function awaitGone(client: ApiClient, app: string): Promise<void> {
  const progress = startProgress();
  try {
    for await (const status of reconnecting(() => client.lines(watchApp, { app, instances: 0 }), { reached: true })) {
      if (status.state !== 'removing') return;
      progress.show(status.services.map(({ name, stopping }) => `${name}: ${stopping} stopping`));
    }
  } catch (error) {
    if (!(error instanceof ApiError && error.type === 'ResourceNotFound')) throw error;
  } finally {
    progress.stop();
  }
}

async function describeKept(client: ApiClient, app: string): Promise<string> {
  const { secrets } = await client.call(getSecrets, { app });
  // A server of the first release has no list of volumes.
  const { volumes } = await client.call(listVolumes, { app }).catch(() => ({ volumes: [] }));
  const kept = Object.entries({ volume: new Set(volumes.map(({ id }) => id)).size, secret: secrets.length })
    .filter(([, number]) => number > 0)
    .map(([noun, number]) => `its ${count(number, noun)} (see skep ${noun} list ${app})`);
  return kept.length > 0 ? `, but not ${kept.join(' or ')}` : '';
}

export async function remove(target: Target, subject: string, options: { yes?: boolean }): Promise<void> {
  const { app, name } = parseSubject(subject);
  if (name !== undefined)
    throw new UsageError(`remove takes a whole app. To drop ${name}, delete it from the manifest and apply.`);
  const client = new ApiClient(target);
  const { resources } = await client.call(listResources, { app });
  // The server refuses, and says why, so there is nothing to ask.
  if (resources.some((resource) => resource.protected && resource.state === 'ready'))
    await client.call(removeApp, { app });
  if (resources.length > 0) {
    await confirmLoss(`remove ${app} and delete ${resources.map((resource) => resource.name).join(', ')}`, options);
  } else {
    const { services } = await client.call(getApp, { app, instances: 0 });
    const instances = services.reduce((sum, { desired, previous }) => sum + desired + previous, 0);
    await confirm(`Remove ${app}${instances > 0 ? ` and stop its ${count(instances, 'instance')}` : ''}?`, options);
  }
  await client.call(removeApp, { app, deleteResources: resources.length > 0 });
  await awaitGone(client, app);
  await awaitDeleted(client, app, resources);
  print(`Removed ${app}${await describeKept(client, app)}`);
}
