import { posix } from 'node:path';
import type { Disk } from './disk.js';
import type { Node } from './nodes.js';

/** The place on the user's machine that a path in a Compose file names. */
export function resolvePath(disk: Disk, { at }: Pick<Node, 'at'>, path: string): string {
  return /^~(\/|$)/.test(path) ? posix.resolve(disk.home, `.${path.slice(1)}`) : posix.resolve(at.folder, path);
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.replace(/\/?$/, '/'));
}

/** As a manifest in `folder` names it: `.`, `./web` or `../shared`. */
export function relativePath(folder: string, path: string): string {
  const relative = posix.relative(folder, path);
  return relative === '' ? '.' : /^\.\.(\/|$)/.test(relative) ? relative : `./${relative}`;
}
