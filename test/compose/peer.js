import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { localDisk } from '../../src/cli/apps/load-compose.js';
import { PEERS_FOLDER } from '../support/peers.js';
import { translated } from './support.js';

export const COMPOSE = join(PEERS_FOLDER, 'compose/bin/docker-compose');

/**
 * A project as skep reads it, and as it reads what `docker-compose config` prints for it. That has no variables,
 * overrides, `extends`, profiles or short forms left.
 */
export async function readByBoth(folder, { files = [], profiles = [], shell = {} } = {}) {
  const flags = [...files.flatMap((file) => ['-f', file]), ...profiles.flatMap((name) => ['--profile', name])];
  const env = { HOME: localDisk.home, DOCKER_HOST: 'unix:///dev/null/none', ...shell };
  const { stdout } = await promisify(execFile)(COMPOSE, [...flags, 'config', '--format', 'json'], { cwd: folder, env });
  const ours = translated(localDisk, { folder, files: files.map((file) => join(folder, file)), profiles, shell: env });
  const printed = join(ours.folder ?? folder, 'printed.json');
  const disk = {
    ...localDisk,
    read: (file) => (file === printed ? { content: Buffer.from(stdout) } : localDisk.read(file)),
  };
  return {
    ours,
    theirs: translated(disk, { folder, files: [printed], profiles: ['*'], shell: env }),
    config: JSON.parse(stdout),
  };
}
