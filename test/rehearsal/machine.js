// A rented machine: namespaces for its network, mounts, host name and processes, and a disk of its own.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { SYSTEM_PATH } from '../../src/machine/system.js';
import { NO_REGISTRY } from '../support/cluster.js';
import { addressOf } from './internet.js';

const OWN = ['--net', '--mount', '--uts', '--pid'];

/** Some builds of Node look for their libraries beside the program, and a release holds only the program. */
function librariesOfNode() {
  const prefix = dirname(dirname(process.execPath));
  const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+/g);
  const own = prefix === '/usr' ? undefined : libraries.find((path) => path.startsWith(prefix));
  return own ? { LD_LIBRARY_PATH: dirname(own) } : {};
}

export async function rentMachine(box, internet, name) {
  const [disk, address, plug] = [box.scratch(`machine-${name}`), addressOf(name), `plug-${name}`];
  for (const folder of ['var/lib', 'log']) mkdirSync(join(disk, folder), { recursive: true });
  const env = {
    ...{ PATH: SYSTEM_PATH, HOME: disk, NODE_EXTRA_CA_CERTS: internet.certificate },
    ...{ SKEP_DEFAULT_PROVIDER_REGISTRY: NO_REGISTRY, ...internet.defaults, ...librariesOfNode() },
  };
  // The shell stays as process 1: it reaps orphans, and everything on the machine ends with it.
  const boot = `hostname ${name}; ip link set lo up
    mount -t tmpfs -o mode=755 run /run; mount --bind ${disk}/var/lib /var/lib
    for top in etc opt; do
      mkdir /run/$top /run/$top.work
      mount -t overlay -o lowerdir=/$top,upperdir=/run/$top,workdir=/run/$top.work $top /$top
    done
    mkdir -p /run/systemd/system /etc/systemd/system /etc/skep /etc/ssl/certs; rm -f /etc/hosts /etc/resolv.conf
    echo '${internet.hosts}' >/etc/hosts; echo nameserver ${internet.address} >/etc/resolv.conf
    cp ${internet.certificate} /etc/ssl/certs/ca-certificates.crt
    echo; cat; exit`;
  const holder = spawn('unshare', [...OWN, '--mount-proc', '--kill-child', 'sh', '-ec', boot], { cwd: '/', env });
  const said = text(holder.stderr);
  const ended = once(holder, 'exit');
  await Promise.race([
    once(holder.stdout, 'data'),
    said.then((why) => Promise.reject(new Error(`${name} did not boot: ${why}`))),
  ]);
  const pid = readFileSync(`/proc/${holder.pid}/task/${holder.pid}/children`, 'utf8').trim();
  const enter = ['--target', pid, ...OWN];
  const sh = async (script) => (await promisify(execFile)('nsenter', [...enter, 'sh', '-ec', script], { env })).stdout;
  execFileSync('ip', ['link', 'add', plug, 'type', 'veth', 'peer', 'name', 'eth0', 'netns', pid]);
  execFileSync('ip', ['link', 'set', plug, 'master', 'lan', 'up']);
  await sh(`ip address add ${address}/24 dev eth0; ip link set eth0 up; ip route add default via ${internet.address}`);

  let isDestroyed = false;
  /** As a power cut that it never comes back from. The cable goes first, so that no connection is closed in order. */
  async function destroy() {
    if (isDestroyed) return;
    isDestroyed = true;
    execFileSync('ip', ['link', 'delete', plug]);
    process.kill(Number(pid), 'SIGKILL');
    await ended;
  }
  onTestFinished(destroy);
  return { name, address, disk, enter, env, sh, destroy, isDestroyed: () => isDestroyed };
}
