import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { replaceFileDurably } from '../../platform/files.js';

/** Made up at the first start, so that two routers or servers on one machine differ and a restarted one is the same. */
export function nameKeptIn(dataFolder: string, role: 'router' | 'server'): string {
  const path = join(dataFolder, 'name');
  if (!existsSync(path)) {
    const machine = hostname().replace(/[^\w-].*/, '');
    replaceFileDurably(path, `${machine.slice(0, 40) || role}-${randomBytes(3).toString('hex')}\n`);
  }
  return readFileSync(path, 'utf8').trim();
}
