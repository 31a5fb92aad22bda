import { join } from 'node:path';
import { portableNode } from '../../machine/portable-node.js';
import { packRelease } from '../../machine/release.js';
import type { Say } from '../../machine/system.js';
import { stateFolder } from '../target.js';

export interface PackFlags {
  out: string;
  arch: string;
  node?: string;
}

/** Resolves to the path of the archive. */
export async function pack({ out, arch, node }: PackFlags, say: Say): Promise<string> {
  const cacheFolder = join(stateFolder(), 'node');
  const otherwise = 'give --archive a release that was made on Linux';
  return packRelease(out, node ?? (await portableNode({ architecture: arch, cacheFolder, otherwise, say })));
}
