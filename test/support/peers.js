import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Where the scripts in .ci/peers install the programs that are not Debian's. */
export const PEERS_FOLDER = process.env.SKEP_TEST_PEERS ?? join(import.meta.dirname, '../../.peers');

export function findOnPath(program) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin', '/sbin'];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

/** Skips the test of this context unless `present`, saying what to install. In CI a missing peer is a failure. */
export function needPeer(context, present, howToInstall) {
  if (present) return;
  if (process.env.CI) throw new Error(`missing peer: ${howToInstall}`);
  context.skip(`missing peer: ${howToInstall}`);
}
