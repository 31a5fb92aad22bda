import { type Applied, applyApp } from '../../api/apps/apps.js';
import { versionsIn } from '../../api/resources.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { paint, print } from '../output/style.js';
import { awaitDeleted, followProviders } from '../resources/follow.js';
import { askProviders, confirmChanges, printProviderChanges, printResourceChanges } from '../resources/plan.js';
import { differing } from './changes.js';
import { followDeploy } from './follow-deploy.js';
import { loadManifest, type LoadOptions } from './load-manifest.js';
import { uploadSources } from './upload.js';

export interface ApplyOptions extends LoadOptions {
  detach?: boolean;
  yes?: boolean;
  pull?: boolean;
}

/** Deploys a manifest, or the one in a folder, as `skep apply` does. Throws if the deploy fails. */
export async function applyFile(
  target: Target,
  path: string,
  { detach, yes, pull, ...options }: ApplyOptions = {},
): Promise<void> {
  const client = new ApiClient(target);
  const loaded = await loadManifest(path, options, client);
  const { manifest, input } = loaded;
  for (const line of loaded.notes) print(line);
  const { changes, providers = [], settled } = await askProviders(client, manifest, input, { pull });
  if (changes.length + providers.length > 0) print(`Resources of ${paint('bold', manifest.app)}`);
  printProviderChanges(providers);
  printResourceChanges(changes);
  const confirmed = await confirmChanges(changes, { yes });
  const submit = async (): Promise<Applied> => {
    await uploadSources(client, loaded);
    return client.call(applyApp, {
      ...input,
      pull,
      resources: { confirmed, settled, versions: versionsIn({ providers }) },
    });
  };
  const applied = await submit().catch((error: unknown) => {
    // The server had an archive when it was asked, and has dropped it since.
    if (error instanceof ApiError && error.type === 'ResourceNotFound') return submit();
    throw error;
  });
  const isBuilt = [...manifest.services, ...manifest.jobs].some(({ spec }) => spec.buildOnce);
  const mayHaveMoved = pull && (isBuilt || applied.images?.some(({ digest }) => digest === undefined));
  const isNew = differing(applied.changes).length + changes.length + providers.length > 0 || mayHaveMoved;
  print(
    isNew
      ? `Applying ${paint('bold', applied.app)}, revision ${applied.revision}`
      : `Nothing has changed in ${applied.app}`,
  );
  if (!detach && changes.length > 0) await followProviders(client, applied.app);
  await followDeploy(client, applied, { detach });
  const unwanted = changes.filter(({ action }) => action === 'delete');
  if (!detach) await awaitDeleted(client, applied.app, unwanted);
}
