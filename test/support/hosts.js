// Machines for a test: each is a network namespace with no way out, and has an empty /var/lib of its own.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { findOnPath, needPeer } from './peers.js';

const OWN = ['--net', '--mount'];

export function needHosts(context) {
  const isReady = findOnPath('ip') && spawnSync('unshare', [...OWN, 'true']).status === 0;
  needPeer(context, isReady, 'be root, and run .ci/peers/containers.sh');
}

/** Its `skep` and `daemon` are the sandbox's, run on that machine. It ends with the sandbox. */
export async function host(box, name) {
  const env = { ...box.env, PATH: `${box.env.PATH}:/usr/sbin:/sbin`, XDG_STATE_HOME: box.scratch(name) };
  const setUp = 'mount -t tmpfs -o mode=755 state /var/lib; ip link set lo up; echo; exec cat';
  const holder = spawn('unshare', [...OWN, 'sh', '-ec', setUp], { cwd: box.folder, env });
  await once(holder.stdout, 'data');
  const enter = ['nsenter', '--target', String(holder.pid), ...OWN, 'env', '--chdir', box.folder];
  const there = ({ user, ...options } = {}) => ({
    ...options,
    via: [...enter, ...(user ? ['setpriv', '--reuid', user, '--regid', user, '--clear-groups'] : [])],
    env: { XDG_STATE_HOME: env.XDG_STATE_HOME, ...options.env },
  });
  return {
    pid: holder.pid,
    sh: (script) => execFileSync(enter[0], [...enter.slice(1), 'sh', '-ec', script], { env, encoding: 'utf8' }),
    skep: (args, options) => box.skep(args, there(options)),
    daemon: (args, options) => box.daemon(args, there(options)),
  };
}

/** A cable between two machines, each given with its address in a /24. Both call the interface `name`. */
export function cable(name, ...ends) {
  ends[0][0].sh(`ip link add ${name} type veth peer name ${name} netns ${ends[1][0].pid}`);
  for (const [machine, address] of ends) machine.sh(`ip address add ${address}/24 dev ${name}; ip link set ${name} up`);
}
