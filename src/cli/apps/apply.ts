import { Readable } from 'node:stream';
import { type Applied, applyApp } from '../../api/apps/apps.js';
import { findArtifact, uploadArtifact } from '../../api/artifacts.js';
import { formatBytes } from '../../api/format.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { startProgress } from '../output/progress.js';
import { paint, print } from '../output/style.js';
import { count } from '../output/words.js';
import { awaitDeleted, followProviders } from '../resources/follow.js';
import { askProviders, confirmChanges, printResourceChanges } from '../resources/plan.js';
import { differing } from './changes.js';
import { followDeploy } from './follow-deploy.js';
import { hashesOf, loadManifest, type Source } from './load-manifest.js';

export interface ApplyOptions {
  app?: string;
  vars?: Record<string, string>;
  detach?: boolean;
  yes?: boolean;
  pull?: boolean;
}

export async function upload(client: ApiClient, name: string, { sha256, files, bytes, chunks }: Source): Promise<void> {
  if ((await client.call(findArtifact, { sha256 })).stored) return;
  const progress = startProgress();
  function* counted(): Generator<Buffer> {
    let sent = 0;
    for (const chunk of chunks()) {
      progress.show([`Uploading source ${name}: ${formatBytes((sent += chunk.length))} of ${formatBytes(bytes)}`]);
      yield chunk;
    }
  }
  const body = (): Readable => Readable.from(counted(), { objectMode: false });
  await client.call(uploadArtifact, { sha256, bytes }, { body }).finally(() => progress.stop());
  print(`Uploaded source ${name} (${count(files, 'file')}, ${formatBytes(bytes)})`);
}

/** Deploys a manifest, or the one in a folder, as `skep apply` does. Throws if the deploy fails. */
export async function applyFile(
  target: Target,
  path: string,
  { app, vars, detach, yes, pull }: ApplyOptions = {},
): Promise<void> {
  const { file, text, manifest, sources, envFiles } = await loadManifest(path, { app, vars });
  const client = new ApiClient(target);
  const input = { manifest: text, file, app, vars, sources: hashesOf(sources), envFiles };
  const { changes, settled } = await askProviders(client, manifest, input);
  if (changes.length > 0) print(`Resources of ${paint('bold', manifest.app)}`);
  printResourceChanges(changes);
  const confirmed = await confirmChanges(changes, { yes });
  const submit = async (): Promise<Applied> => {
    for (const [name, source] of sources) await upload(client, name, source);
    return client.call(applyApp, { ...input, pull, resources: { confirmed, settled } });
  };
  const applied = await submit().catch((error: unknown) => {
    // The server had an archive when it was asked, and has dropped it since.
    if (error instanceof ApiError && error.type === 'ResourceNotFound') return submit();
    throw error;
  });
  const mayHaveMoved = pull && applied.images?.some(({ digest }) => digest === undefined);
  const isNew = differing(applied.changes).length + changes.length > 0 || mayHaveMoved;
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
