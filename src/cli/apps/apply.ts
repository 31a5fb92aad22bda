import { Readable } from 'node:stream';
import { type Applied, applyApp } from '../../api/apps/apps.js';
import { findArtifact, uploadArtifact } from '../../api/artifacts.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { startProgress } from '../output/progress.js';
import { type Colour, paint, print } from '../output/style.js';
import { count, formatBytes } from '../output/words.js';
import { awaitHealthy } from './await-healthy.js';
import { loadManifest, type Source } from './load-manifest.js';

export interface ApplyOptions {
  app?: string;
  vars?: Record<string, string>;
  detach?: boolean;
}

const MARKS: Record<string, [mark: string, colour: Colour]> = {
  added: ['+', 'green'],
  changed: ['~', 'yellow'],
  scaled: ['~', 'yellow'],
  removed: ['-', 'red'],
};

async function upload(client: ApiClient, name: string, { sha256, files, bytes, chunks }: Source): Promise<void> {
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
  await client.call(uploadArtifact, { sha256 }, { body }).finally(() => progress.stop());
  print(`Uploaded source ${name} (${count(files, 'file')}, ${formatBytes(bytes)})`);
}

function printChanges({ app, revision, changes }: Applied): void {
  const changed = changes.filter(({ change }) => change !== 'unchanged');
  print(changed.length > 0 ? `Applying ${paint('bold', app)}, revision ${revision}` : `Nothing has changed in ${app}`);
  for (const { kind, name, change } of changed) {
    const [mark, colour] = MARKS[change] ?? ['~', 'yellow'];
    print(`  ${paint(colour, mark)} ${kind} ${name} ${paint('dim', `(${change})`)}`);
  }
}

/** Deploys a manifest, or the one in a folder, as `skep apply` does. Throws if the deploy fails. */
export async function applyFile(target: Target, path: string, { app, vars, detach }: ApplyOptions = {}): Promise<void> {
  const { file, text, sources } = await loadManifest(path, { app, vars });
  const client = new ApiClient(target);
  const hashes = Object.fromEntries([...sources].map(([name, { sha256 }]) => [name, sha256]));
  const submit = async (): Promise<Applied> => {
    for (const [name, source] of sources) await upload(client, name, source);
    return client.call(applyApp, { manifest: text, file, app, vars, sources: hashes });
  };
  const applied = await submit().catch((error: unknown) => {
    // The server had an archive when it was asked, and has dropped it since.
    if (error instanceof ApiError && error.type === 'ResourceNotFound') return submit();
    throw error;
  });
  printChanges(applied);
  if (detach) return print(`The server goes on by itself. Follow it with: skep status ${applied.app}`);
  await awaitHealthy(client, applied, `Revision ${applied.revision} is live`);
}
