// What `setup` and `upgrade` do on another machine.
import { createReadStream } from 'node:fs';
import type { RepositoryAccess } from '../api/backups/repository.js';
import { quote } from '../platform/shell-quote.js';
import type { InstallOptions } from './install.js';
import { defaultDataFolder, RELEASES_FOLDER, type Role, ROLES, unitFile, unitOf } from './layout.js';
import type { Release } from './release.js';
import type { Ssh } from './ssh.js';
import type { Say } from './system.js';

const ARCHITECTURES: Record<string, string> = { x86_64: 'x64', aarch64: 'arm64' };

export interface Survey {
  readonly architecture: string;
  readonly roles: readonly Role[];
  readonly releases: readonly string[];
  readonly isStandby: boolean;
  /** Whether it holds a server's data, which outlasts `uninstall`. */
  readonly hasStore: boolean;
  /** The CA of the cluster that it belongs to, in PEM, and the name of its cell, if those are in their usual place. */
  readonly ca?: string;
  readonly cellId?: string;
}

const [ADMIN_FILE, CELL_FOLDER] = [`${defaultDataFolder('server')}/admin.json`, defaultDataFolder('cell')];
const SURVEY = [
  'set +e; echo system=$(uname -s); echo architecture=$(uname -m); test -d /run/systemd/system && echo systemd=yes',
  ...ROLES.map((role) => `test -e ${unitFile(unitOf(role))} && echo role=${role}`),
  `ls ${RELEASES_FOLDER} | sed s/^/release=/; systemctl show --property=StatusText ${unitOf('server')}`,
  `test -e ${ADMIN_FILE} && echo store=yes`,
  `sed -n 's/^ *"ca": "\\([^"]*\\).*/ca=\\1/p' ${ADMIN_FILE} ${CELL_FOLDER}/cell-credentials.json`,
  `sed 's/.*"id":"\\([^"]*\\).*/cell=\\1/' ${CELL_FOLDER}/cell.json; true`,
].join('; ');

/** Only looks. */
export async function survey(ssh: Ssh): Promise<Survey> {
  const lines = await ssh.run(SURVEY);
  const all = (name: string): string[] =>
    lines.filter((line) => line.startsWith(`${name}=`)).map((line) => line.slice(name.length + 1));
  if (all('system')[0] !== 'Linux' || all('systemd').length === 0) {
    throw new Error(`${ssh.destination} is not a Linux machine with systemd, such as Debian 12 or Ubuntu 22.04`);
  }
  const [processor = ''] = all('architecture');
  const architecture = ARCHITECTURES[processor];
  if (!architecture)
    throw new Error(`${ssh.destination} has the processor ${processor}, and skep needs x86-64 or arm64`);
  return {
    architecture,
    roles: ROLES.filter((role) => all('role').includes(role)),
    releases: all('release'),
    isStandby: all('StatusText').join().includes('standby'),
    hasStore: all('store').length > 0,
    ca: all('ca')[0]?.replaceAll('\\n', '\n'),
    cellId: all('cell')[0],
  };
}

export type Archive = Release & { readonly file: string };

const folderOf = ({ id }: Release): string => `${RELEASES_FOLDER}/${id}`;

/** Unpacks the release beside the others, and changes nothing that runs. */
export async function upload(ssh: Ssh, archive: Archive): Promise<void> {
  const draft = `${RELEASES_FOLDER}/.upload`;
  const steps = [
    `umask 022; rm -rf ${draft}; mkdir -p ${draft}; trap 'rm -rf ${draft}' EXIT`,
    `tar -xz --no-same-owner --no-same-permissions --strip-components=1 -C ${draft}`,
    `${draft}/bin/node --version; sync -f ${draft}; mv -T ${draft} ${folderOf(archive)}`,
  ];
  await ssh.run(steps.join('; '), { input: createReadStream(archive.file) });
}

const skepCommand = (release: Release, args: readonly string[]): string =>
  [`${folderOf(release)}/bin/skep`, ...args].map(quote).join(' ');

export async function installOn(ssh: Ssh, release: Release, options: InstallOptions, say: Say): Promise<void> {
  const { roles, servers, tokens, address, id } = options;
  const flags = Object.entries({ server: servers?.join(), address, id }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}=${value}`],
  );
  const variables = 'SKEP_JOIN_TOKEN SKEP_ROUTER_JOIN_TOKEN';
  const command = skepCommand(release, ['install', ...roles, ...flags, '--steps-only']);
  const input = `${tokens.cell ?? ''} ${tokens.router ?? ''}\n`;
  await ssh.run(`read -r ${variables}; export ${variables}; exec ${command}`, { input, onLine: say });
}

export interface Recovery {
  readonly access: RepositoryAccess;
  /** The text of the old server's key file. */
  readonly keys: string;
  readonly snapshot?: string;
}

/** Puts the store from the repository where `install` will find it. The script holds secrets, so it goes on stdin. */
export async function restoreStoreOn(ssh: Ssh, release: Release, recovery: Recovery, say: Say): Promise<void> {
  const { access, keys, snapshot } = recovery;
  const folder = defaultDataFolder('server');
  const variables = Object.entries({ ...access.env, RESTIC_PASSWORD: access.password });
  const flags = [
    `--repository=${access.location}`,
    `--data-dir=${folder}`,
    ...(snapshot ? [`--snapshot=${snapshot}`] : []),
  ];
  const steps = [
    `set -e; mkdir -p -m 700 ${folder}; cd ${folder}`,
    `(umask 077; printf %s ${quote(keys)} >given.key); trap 'rm -f given.key' EXIT`,
    ...variables.map(([name, value]) => `export ${name}=${quote(value)}`),
    skepCommand(release, ['restore', ...flags, `--encryption-key-file=${folder}/given.key`, '--for-setup']),
    'mv --backup=numbered given.key encryption.key',
  ];
  await ssh.run('exec sh', { input: `{\n${steps.join('\n')}\n} </dev/null\n`, onLine: say });
}

const serverSetting = (name: string): string =>
  `$(sed -n 's/^${name}=//p' /etc/skep/server.env | tr -d '"' | tail -n 1)`;
/** Sets `$folder` to the server's data folder. */
const FIND_SERVER_FOLDER = `folder="${serverSetting('SKEP_DATA_DIR')}"; folder="\${folder:-${defaultDataFolder('server')}}"`;

/** Resolves to the text of a credentials file for a new admin. */
export async function makeAdminOn(ssh: Ssh, release: Release, name: string): Promise<string> {
  const command = skepCommand(release, ['credentials', 'create', name, '--role', 'admin', '--credentials']);
  return (await ssh.run(`${FIND_SERVER_FOLDER}; ${command} "$folder/admin.json"`)).join('\n');
}

/** Resolves to the text of the server's key file. */
export async function readKeyFileOn(ssh: Ssh): Promise<string> {
  const named = `file="${serverSetting('SKEP_ENCRYPTION_KEY_FILE')}"`;
  return `${(await ssh.run(`${FIND_SERVER_FOLDER}; ${named}; cat "\${file:-$folder/encryption.key}"`)).join('\n')}\n`;
}
