// A Debian 12 in QEMU, on a bridge in this process's network namespace, which must be one of its own.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { findOnPath, PEERS_FOLDER } from '../support/peers.js';

export const IMAGE = join(PEERS_FOLDER, 'machine');
/** `one` is the guest, and `two` a machine that systemd-nspawn boots inside it. */
export const ADDRESSES = { laptop: '192.0.2.1', one: '192.0.2.11', two: '192.0.2.12' };

/** On a busy machine one is faster than two, which wait for each other. */
const CORES = process.env.SKEP_TEST_GUEST_CORES ?? '2';

function makeNetwork() {
  const commands = ['link set lo up', 'link add lan type bridge', `address add ${ADDRESSES.laptop}/24 dev lan`];
  for (const tap of ['tap1', 'tap2']) commands.push(`tuntap add ${tap} mode tap`, `link set ${tap} master lan up`);
  execFileSync(findOnPath('ip'), ['-batch', '-'], { input: [...commands, 'link set lan up', ''].join('\n') });
}

/** An `ssh` that knows the machines by name, as a user's does by their own configuration. Gives its folder. */
function makeSsh(folder) {
  const hosts = ['one', 'two'].map((name) => `Host ${name}\nHostName ${ADDRESSES[name]}\n`).join('');
  const settings = [
    `IdentityFile ${join(IMAGE, 'key')}`,
    'UserKnownHostsFile /dev/null',
    'StrictHostKeyChecking no',
    'LogLevel error',
    'BatchMode yes',
    'KexAlgorithms curve25519-sha256',
  ];
  mkdirSync(join(folder, 'bin'));
  writeFileSync(join(folder, 'ssh-config'), `${hosts}Host *\n${settings.join('\n')}\n`);
  const script = `#!/bin/sh\nexec ${findOnPath('ssh')} -F ${join(folder, 'ssh-config')} "$@"\n`;
  writeFileSync(join(folder, 'bin/ssh'), script, { mode: 0o755 });
  return join(folder, 'bin');
}

/** Runs shell scripts as root on a machine. */
export function shellOn(folder, name) {
  const shared = ['ControlMaster=auto', `ControlPath=${join(folder, name)}.ssh`, 'ControlPersist=300'];
  const options = [...shared, 'ConnectTimeout=20', 'ServerAliveInterval=5', 'ServerAliveCountMax=6'];
  const args = [...options.flatMap((option) => ['-o', option]), `root@${name}`];

  async function attempt(script) {
    const child = spawn(join(folder, 'bin/ssh'), [...args, 'sh -e']);
    child.stdin.on('error', () => {}).end(`{\n${script}\n} </dev/null\n`);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return { code, stdout: stdout.trim(), stderr };
  }

  /** Resolves to what the script printed, and rejects if it failed. */
  async function sh(script) {
    const { code, stdout, stderr } = await attempt(script);
    if (code !== 0) throw new Error(`on ${name}, \`${script}\` exited with ${code}: ${stdout}\n${stderr}`);
    return stdout;
  }

  /** Drops the shared connection, which a machine that has lost its power never closes. */
  const hangUp = () => once(spawn(join(folder, 'bin/ssh'), ['-O', 'exit', ...args], { stdio: 'ignore' }), 'exit');

  async function send(from, paths, to) {
    const child = spawn(join(folder, 'bin/ssh'), [...args, `mkdir -p ${to} && tar -x -C ${to}`]);
    child.stdin.end(execFileSync('tar', ['-c', '-C', from, ...paths], { maxBuffer: Infinity }));
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    if (code !== 0) throw new Error(`cannot send ${from} to ${name}: ${stderr}`);
  }
  return { attempt, sh, hangUp, send };
}

export function makeGuest(folder) {
  makeNetwork();
  execFileSync('cp', ['--sparse=always', join(IMAGE, 'disk'), join(folder, 'disk')]);
  const card = (number) => [
    ...['-netdev', `tap,id=net${number},ifname=tap${number},script=no,downscript=no`],
    ...['-device', `virtio-net-pci,netdev=net${number},mac=52:54:00:00:00:1${number},romfile=`],
  ];
  const args = [
    ...['-accel', 'tcg,thread=multi', '-smp', CORES, '-m', '3072', '-nodefaults', '-display', 'none'],
    ...['-kernel', join(IMAGE, 'kernel'), '-initrd', join(IMAGE, 'initrd')],
    // With fixed addresses, QEMU translates each program once rather than at each of its starts.
    ...[
      '-append',
      'console=ttyS0 quiet systemd.show_status=yes mitigations=off norandmaps init_on_alloc=0 net.ifnames=0',
    ],
    ...['-chardev', `file,id=console,path=${join(folder, 'console')},append=on`, '-serial', 'chardev:console'],
    ...['-drive', `file=${join(folder, 'disk')},format=raw,if=virtio,cache=unsafe`],
    ...['-drive', `file=${join(IMAGE, 'disk')},format=raw,if=virtio,snapshot=on`],
    ...['-device', 'virtio-rng-pci', ...card(1), ...card(2)],
  ];
  let qemu;
  return {
    sshFolder: makeSsh(folder),
    powerOn() {
      qemu = spawn('qemu-system-x86_64', args, { stdio: ['ignore', 'inherit', 'inherit'] });
    },
    async cutPower() {
      if (qemu?.kill('SIGKILL')) await once(qemu, 'exit');
    },
  };
}
