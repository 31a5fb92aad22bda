// A benchmark that starts containers or a peer runs itself again in namespaces of its own, with loopback only.
// There /proc shows nothing but what it started, and all of that ends with it.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './measure.js';

const MOUNT = '/sys/fs/cgroup';

/**
 * For a shell in a new mount namespace. Where version 2 is mounted beside version 1, runc makes each container's group
 * at the top of that tree. This makes the shell's own group the top, so that those groups go when it is removed.
 */
export const NARROW_CGROUPS = existsSync(`${MOUNT}/unified`)
  ? `umount ${MOUNT}/unified; unshare --cgroup mount -t cgroup2 cgroup2 ${MOUNT}/unified;`
  : '';

function makeCgroups() {
  const groups = [...readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:(?:name=)?(.*?):(.*)$/gm)];
  const unified = groups.length > 1 ? 'unified' : '';
  const parents = groups.map(([, controllers, path]) => join(MOUNT, controllers || unified, path)).filter(existsSync);
  return parents.map((parent) => {
    const folder = join(parent, `skep-bench-${process.pid}`);
    mkdirSync(folder);
    for (const file of ['cpuset.cpus', 'cpuset.mems'].filter((name) => existsSync(join(folder, name)))) {
      writeFileSync(join(folder, file), readFileSync(join(parent, file)));
    }
    return folder;
  });
}

/** False while a process in it has yet to end. */
function removeCgroup(folder) {
  if (!existsSync(folder)) return true;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(folder, entry.name));
  }
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}

/** Returns only inside. `withCgroups` needs root; without it, any user will do who may make a user namespace. */
export async function isolate({ withCgroups = false } = {}) {
  const [network, outer] = [readlinkSync('/proc/self/ns/net'), process.env.BENCH_OUTER_NETWORK];
  process.env.PATH += ':/usr/sbin:/sbin';
  if (outer && outer !== network) return void execFileSync('ip', ['link', 'set', 'lo', 'up']);

  const cgroups = withCgroups ? makeCgroups() : [];
  const enter = cgroups.map((folder) => `echo $$ >'${folder}/cgroup.procs';`).join(' ');
  const user = process.getuid() === 0 ? '' : '--map-current-user --keep-caps';
  const narrow = withCgroups ? NARROW_CGROUPS : '';
  // The inner shell is process 1, and reaps orphans.
  const script = `set -e; ${enter} exec unshare ${user} --net --pid --mount-proc --kill-child sh -ec '${narrow} "$@"; exit' sh "$@"`;
  const env = { ...process.env, BENCH_OUTER_NETWORK: network };
  // Ctrl-C reaches the others too, and this one still has the cgroups to remove.
  process.on('SIGINT', () => {});
  const { status } = spawnSync('sh', ['-c', script, 'sh', ...process.argv], { env, stdio: 'inherit' });
  await until(() => cgroups.every(removeCgroup), { everyMs: 20, limitMs: 20_000 });
  process.exit(status ?? 1);
}

/** Inside: the pids of all that the benchmark has started, orphans included. */
export function startedPids() {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid);
}
