// Where an app's relative paths resolve in a container, and so where its source is unpacked.
import { readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ARTIFACT_PREFIX } from '../../../model/conventions.js';
import { nodesOf } from '../../action-tree.js';
import type { SandboxSpec } from '../runtime.js';
import type { Image } from './images/manifests.js';
import type { Rooted } from './rooted.js';
import type { ContainerUser } from './users.js';

/** For a source that would land in `/`, where only root may write. */
const SOURCE_FOLDER = '/app';

function hasSource({ definition }: SandboxSpec): boolean {
  return [definition.action, 'setup' in definition ? definition.setup : undefined]
    .flatMap((action) => nodesOf({ action, place: { path: '', source: '' } }))
    .some(({ action }) => action?.downloadAction?.from.startsWith(ARTIFACT_PREFIX));
}

/** Undefined for each user's home. As in Diego, raw work takes no folder from its image. */
export function workingFolderOf(
  spec: SandboxSpec,
  image: Image | undefined,
  isRoot: () => boolean,
): string | undefined {
  const { owner, workdir, build, built } = spec.definition.policy ?? {};
  const own = posix.resolve('/', image?.folder ?? '');
  if (workdir) return posix.resolve(own, workdir);
  if (!image || !owner) return undefined;
  // A build keeps its whole folder, so that cannot be the root.
  if (own === '/' && (build || built) && !spec.builtImage) return SOURCE_FOLDER;
  return own === '/' && hasSource(spec) && !isRoot() ? SOURCE_FOLDER : own;
}

/** Gives the user each folder of the image that a copy of `from` writes to. Volumes stay as they are. */
export function openForCopy(root: Rooted, from: string, to: string, account: ContainerUser): void {
  const { dev } = root.stat('/')!;
  const give = (source: string, target: string): void => {
    const stats = root.stat(target);
    if (!stats?.isDirectory() || stats.dev !== dev) return;
    const isShared = target === to && (stats.mode & 0o003) === 0o003;
    if (!isShared) root.giveFolder(target, account.onMachine);
    for (const entry of readdirSync(source, { withFileTypes: true })) {
      if (entry.isDirectory()) give(join(source, entry.name), posix.join(target, entry.name));
    }
  };
  if (account.uid !== 0) give(from, to);
}
