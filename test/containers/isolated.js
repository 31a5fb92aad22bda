// Containers make interfaces, rules and cgroups. So a test file here runs itself again in namespaces and cgroups of
// its own, and only there defines its tests.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { foldersOf } from '../../src/cell/runtime/oci/cgroups.js';
import { findTools } from '../../src/cell/runtime/oci/tools.js';
import { NARROW_CGROUPS } from '../../bench/support/isolated.js';
import { ROOT } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { BUSYBOX, REGISTRY } from './images.js';

const LIMIT_MS = 400_000;
const network = readlinkSync('/proc/self/ns/net');

export function ownCgroups() {
  const read = (name) => readFileSync(`/proc/self/${name}`, 'utf8');
  return [...new Set(Object.values(foldersOf(read('cgroup'), read('mountinfo'))))];
}

function removeCgroup(folder) {
  if (!existsSync(folder)) return true;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(folder, entry.name));
  }
  rmdirSync(folder);
  return true;
}

function makeCgroups() {
  const folders = ownCgroups().map((parent) => join(parent, `skep-test-${process.pid}`));
  onTestFinished(() => expect.poll(() => folders.every(removeCgroup)).toBe(true));
  for (const folder of folders) {
    mkdirSync(folder);
    for (const file of ['cpuset.cpus', 'cpuset.mems'].filter((name) => existsSync(join(folder, name)))) {
      writeFileSync(join(folder, file), readFileSync(join(folder, '..', file)));
    }
  }
  return folders;
}

export function isolated({ filename }, defineTests, limitMs = LIMIT_MS) {
  const outer = process.env.TEST_OUTER_NETWORK;
  if (outer && outer !== network) {
    process.env.PATH += ':/usr/sbin:/sbin';
    execFileSync('ip', ['link', 'set', 'lo', 'up']);
    return defineTests();
  }
  test('its tests pass in namespaces of their own', { timeout: limitMs }, async (context) => {
    const isReady = typeof findTools({ busybox: BUSYBOX }) !== 'string' && existsSync(REGISTRY);
    needPeer(context, isReady, 'be root, and run .ci/peers/containers.sh');
    const enter = makeCgroups().map((folder) => `echo $$ >${folder}/cgroup.procs`);
    // The inner shell is process 1: it reaps orphans, and every container ends with it.
    const script = `set -e; ${enter.join('; ')}; exec unshare --net --pid --mount-proc --kill-child sh -ec '${NARROW_CGROUPS} "$@"; exit' sh "$@"`;
    const only = process.env.ONLY ? ['-t', process.env.ONLY] : [];
    const vitest = [process.execPath, join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', filename, ...only];
    const env = { ...process.env, TEST_OUTER_NETWORK: network, NO_COLOR: '1' };
    const child = spawn('sh', ['-c', script, 'sh', ...vitest], { cwd: ROOT, env, stdio: ['ignore', 'pipe', 'pipe'] });
    onTestFinished(() => child.kill('SIGKILL'));
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
    const [code] = await once(child, 'close');
    console.log(output);
    expect(code).toBe(0);
  });
}
