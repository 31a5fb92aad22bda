// Real places for a repository. They take fixed ports, so they need a network namespace of their own.
import { execFileSync, spawn } from 'node:child_process';
import { chownSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../bench/support/measure.js';
import { findOnPath, PEERS_FOLDER } from '../support/peers.js';

const [WEED, SSHD] = ['bin/weed', 'openssh/usr/sbin/sshd'].map((path) => join(PEERS_FOLDER, 'storage', path));
/** The user `daemon`. sshd takes `nobody` for a locked account. */
const DAEMON = 1;

/**
 * SeaweedFS's parts talk through sockets with fixed names in /tmp, so two of them would get each other's calls. This
 * gives a program a /tmp of its own. The program and its folder may lie in the one that is hidden.
 */
const WITH_OWN_TMP = `exec 3<"$0"; mount -t tmpfs tmp /tmp
  mkdir -p "$PWD"; mount --no-canonicalize --bind . "$PWD"; cd "$PWD"; exec /proc/self/fd/3 "$@"`;

export const HAS_STORAGE = existsSync(WEED) && existsSync(SSHD) && findOnPath('restic');

/** The sandbox stops it, as it does all that works in its folder. */
export async function startS3(box) {
  const [cwd, env] = [box.scratch('s3'), { AWS_ACCESS_KEY_ID: 'drill', AWS_SECRET_ACCESS_KEY: 'only for the drill' }];
  const credentials = [{ accessKey: env.AWS_ACCESS_KEY_ID, secretKey: env.AWS_SECRET_ACCESS_KEY }];
  const identities = [{ name: 'drill', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(cwd, 's3.json'), JSON.stringify({ identities }));
  const flags = ['-dir=.', '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.volumeSizeLimitMB=256', '-volume.max=50'];
  flags.push('-master.telemetry=false', '-s3', '-s3.config=s3.json');
  spawn('unshare', ['--mount', 'sh', '-ec', WITH_OWN_TMP, WEED, 'server', ...flags], { cwd, stdio: 'ignore' });
  await until(() => fetch('http://127.0.0.1:8333').catch(() => false), { everyMs: 200 });
  return { location: 's3:http://127.0.0.1:8333/backups', env };
}

/** What the sandbox starts from now on has an `ssh` with the key, as root's own configuration would give it. */
export async function startSftp(box) {
  const cwd = box.scratch('sftp');
  const [hostKey, key] = ['host-key', 'key'].map((name) => join(cwd, name));
  for (const file of [hostKey, key]) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
  chownSync(hostKey, DAEMON, DAEMON);
  const settings = ['ListenAddress=127.0.0.1:2222', `HostKey=${hostKey}`, `AuthorizedKeysFile=${key}.pub`];
  settings.push('StrictModes=no', 'PidFile=none', 'PasswordAuthentication=no', 'Subsystem=sftp internal-sftp');
  // As root it would want a user and a folder of its own on the machine.
  const options = { cwd, uid: DAEMON, gid: DAEMON, stdio: ['ignore', 'ignore', 'pipe'] };
  const sshd = spawn(SSHD, ['-D', '-e', '-f', '/dev/null', ...settings.flatMap((one) => ['-o', one])], options);
  // It leaves its folder, so the sandbox would not find it.
  const { close } = box;
  box.close = () => (sshd.kill(), close());
  let said = '';
  sshd.stderr.on('data', (data) => (said += data));
  await until(() => said.includes('listening') || sshd.exitCode !== null, { everyMs: 20 });
  if (sshd.exitCode !== null) throw new Error(said);
  const ssh = `${findOnPath('ssh')} -F none -i ${key} -o UserKnownHostsFile=${cwd}/known -o StrictHostKeyChecking=accept-new`;
  writeFileSync(join(cwd, 'ssh'), `#!/bin/sh\nexec ${ssh} "$@"\n`, { mode: 0o755 });
  box.env.PATH = `${cwd}:${box.env.PATH}`;
  return { location: `sftp://daemon@127.0.0.1:2222/${cwd}/repository` };
}
