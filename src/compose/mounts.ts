// A service's `volumes`, as the file has them.
import { posix } from 'node:path';
import type { Context, Draft } from './draft.js';
import { flagAt, itemsOf, type Node, nodeAt, refuse, requiredAt, textAt, textOf } from './nodes.js';
import { resolvePath } from './paths.js';

export interface Mount {
  readonly node: Node;
  readonly type: 'bind' | 'volume' | 'tmpfs';
  /** The path or the name as written. Empty for a volume without a name. */
  readonly written: string;
  /** For a bind mount, the absolute path. */
  readonly source: string;
  readonly target: string;
  readonly isReadOnly: boolean;
}

function shortForm(node: Node): Omit<Mount, 'node' | 'source'> {
  const text = textOf(node);
  if (/^([A-Za-z]:\\|\\\\)/.test(text))
    refuse(node, 'names a path of a Windows machine. Move the files into the project, and name them as ./PATH');
  const parts = text.split(':');
  if (parts.length > 3 || parts.includes(''))
    refuse(node, 'must have the form [SOURCE:]TARGET[:MODE], with no part empty');
  const [written, target, modes = ''] = parts.length === 1 ? ['', text] : parts;
  return {
    type: /^[./~]/.test(written!) ? 'bind' : 'volume',
    written: written!,
    target: target!,
    isReadOnly: modes.split(',').includes('ro'),
  };
}

function longForm(node: Node): Omit<Mount, 'node' | 'source'> {
  const type = requiredAt(node, 'type');
  if (type !== 'bind' && type !== 'volume' && type !== 'tmpfs')
    refuse(node, `skep has no mounts of the type ${type}. Use bind, volume or tmpfs`);
  if (nodeAt(node, 'volume', 'subpath'))
    refuse(node, 'skep mounts a volume only as a whole. Give each part a volume of its own');
  const written = type === 'bind' ? requiredAt(node, 'source') : (textAt(node, 'source') ?? '');
  return { type, written, target: requiredAt(node, 'target'), isReadOnly: flagAt(node, 'read_only') ?? false };
}

/** The last for each target. */
export function mountsOf(draft: Draft, { disk, findings }: Context): Mount[] {
  const mountOf = (node: Node): Mount => {
    const mount = typeof node.value === 'string' ? shortForm(node) : longForm(node);
    if (!mount.target.startsWith('/')) refuse(node, 'its path in the container must be absolute');
    const source = mount.type === 'bind' ? resolvePath(disk, node, mount.written) : mount.written;
    return { ...mount, node, source, target: posix.resolve(mount.target) };
  };
  const mounts = itemsOf(draft.at('volumes')).flatMap((node) => findings.attempt(() => mountOf(node)) ?? []);
  return [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
}
