import { join } from 'node:path';
import { linuxNode } from '../../machine/linux-node.js';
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
  return packRelease(out, node ?? (await linuxNode({ architecture: arch, cacheFolder, say })));
}
