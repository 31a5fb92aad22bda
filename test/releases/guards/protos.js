import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../support/cluster.js';

const BUF = join(ROOT, 'node_modules/.bin/buf');
const FOUND_BREAKS = 100;

/** For two `proto` folders, in which each subfolder is a module. */
export function protoBreaks(before, after) {
  return readdirSync(before).flatMap((module) => {
    const args = ['breaking', join(after, module), '--against', join(before, module), '--error-format', 'json'];
    const { status, stdout, stderr } = spawnSync(BUF, args, { encoding: 'utf8' });
    if (status !== 0 && status !== FOUND_BREAKS) throw new Error(`buf exited with ${status}: ${stderr}`);
    return stdout.match(/.+/g)?.map((line) => JSON.parse(line).message) ?? [];
  });
}
