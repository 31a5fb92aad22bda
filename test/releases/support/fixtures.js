// A release's fixtures, put back into a sandbox.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { sandbox } from '../../support/cluster.js';
import { shutGate } from './members.js';
import { FIXTURES, setClock } from './releases.js';

export const PROVIDER_GATES = ['preparing-configure', 'repeating-configure'];

/** A sandbox with the folders `server`, `kept` and `router`, whose clock goes on from when they were left. */
export function unpacked(commit) {
  const box = sandbox();
  for (const name of ['server', 'cell', 'router', 'clients'])
    execFileSync('tar', ['--extract', '--preserve-permissions', '--file', fileOf(commit, `${name}.tar.gz`)], {
      cwd: box.folder,
    });
  // These hold the resources of two deploys back, as they did.
  for (const gate of PROVIDER_GATES) shutGate(box, gate);
  setClock(box, Date.parse(factsOf(commit).stoppedAt));
  return box;
}

export const fileOf = (commit, name) => join(FIXTURES, commit, name);
export const factsOf = (commit) => JSON.parse(readFileSync(fileOf(commit, 'facts.json'), 'utf8'));

export function loadDump(commit, url) {
  const input = gunzipSync(readFileSync(fileOf(commit, 'postgres.sql.gz')));
  execFileSync('psql', ['--no-psqlrc', '--set', 'ON_ERROR_STOP=1', '--dbname', url], { input });
}
