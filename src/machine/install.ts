import { existsSync, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { readCredentials } from '../client/credentials.js';
import { replaceFileDurably } from '../platform/files.js';
import { bringUp, type Planner } from './bring-up.js';
import { planDaemon, writeFiles } from './daemon.js';
import { settingsOfHandWritten } from './hand-written.js';
import {
  CURRENT_RELEASE,
  type Role,
  ROLES,
  RUNTIME_FOLDER,
  SERVER_PORT,
  SETTINGS_FOLDER,
  settingsFile,
  SHUTDOWN_UNIT,
  unitFile,
  unitOf,
} from './layout.js';
import { adminFile, revokeEarlierCell, giveFirstSettings, localToken, noteNewCluster } from './local-server.js';
import { probeUrl, mainAddress, ownAddresses } from './network.js';
import { installPackages } from './packages.js';
import { makeCurrent, placeProgram, removeReleasesBut, targetOf } from './program.js';
import { dataFolderOf, firstSettings, parseSettings, type Settings, settingsHeader, withSettings } from './settings.js';
import { readIfThere, run, type Say } from './system.js';
import { hasCgroupsVersion2, OLDEST_SYSTEMD, systemctl, systemdVersion } from './systemd.js';
import { isInstalledUnit, shutdownUnit } from './units.js';

export interface InstallOptions {
  /** Those that the machine has are kept. With none at all, it gets a whole cluster, or joins `servers`. */
  readonly roles: readonly Role[];
  readonly servers?: readonly string[];
  readonly tokens: Partial<Record<Role, string>>;
  readonly address?: string;
  readonly id?: string;
}

export const installedRoles = (): Role[] => ROLES.filter((role) => existsSync(unitFile(unitOf(role))));

export const isHandWritten = (role: Role): boolean => {
  const unit = readIfThere(unitFile(unitOf(role)));
  return unit !== undefined && !isInstalledUnit(unit);
};

export const credentialsFile = (role: Role, folder = dataFolderOf(role)): string =>
  join(folder, `${role}-credentials.json`);

function chooseRoles({ roles, servers }: InstallOptions): Role[] {
  const named = ROLES.filter((role) => roles.includes(role) || installedRoles().includes(role));
  if (named.length > 0) return named;
  const wasMember = existsSync(credentialsFile('cell')) && !existsSync(adminFile());
  return servers || wasMember ? ['router', 'cell'] : [...ROLES];
}

async function checkMachine(roles: readonly Role[], { address }: InstallOptions): Promise<void> {
  const version = await systemdVersion();
  if (version === undefined) throw new Error('this machine was not booted by systemd, which `skep install` needs');
  if (version < OLDEST_SYSTEMD) {
    throw new Error(
      `this machine has systemd ${version}, and skep needs ${OLDEST_SYSTEMD}, as in Debian 12 or Ubuntu 22.04`,
    );
  }
  if (roles.includes('cell') && !hasCgroupsVersion2()) {
    throw new Error('a cell needs cgroups version 2: boot this machine with systemd.unified_cgroup_hierarchy=1');
  }
  if (address !== undefined && !ownAddresses().includes(address)) {
    throw new Error(`--address: this machine has no address ${address}, only ${ownAddresses().join(', ')}`);
  }
}

function addressSettings(role: Role, address: string | undefined): Settings {
  if (address === undefined) return {};
  if (role === 'server') return { SKEP_ADVERTISE: `https://${address}:${SERVER_PORT}` };
  return { [role === 'cell' ? 'SKEP_ADDRESS' : 'SKEP_INTERNAL_ADDRESS']: address };
}

async function settingsFor(role: Role, hasServer: boolean, { servers, address, id }: InstallOptions): Promise<string> {
  // One that reaches its server over loopback cannot learn its own address from that.
  const own = hasServer && !servers ? addressSettings(role, mainAddress()) : {};
  const first = withSettings(settingsHeader(role), { ...firstSettings(role), ...own });
  const kept = isHandWritten(role) ? await settingsOfHandWritten(role) : readIfThere(settingsFile(role));
  return withSettings(kept ?? first, {
    ...addressSettings(role, address),
    SKEP_SERVER: role === 'server' ? undefined : servers?.join(),
    SKEP_ID: role === 'cell' ? id : undefined,
  });
}

async function checkJoining(newcomers: readonly Role[], hasServer: boolean, options: InstallOptions): Promise<void> {
  const { servers, tokens } = options;
  if (newcomers.length === 0 || (hasServer && !servers)) return;
  const lacking = newcomers.find((role) => !servers || !tokens[role]);
  if (lacking || !servers) {
    const flag = lacking === 'router' && newcomers.length > 1 ? '--router-join-token' : '--join-token';
    throw new Error(`the ${lacking} needs --server and ${flag}, from \`skep token create --role ${lacking}\``);
  }
  const probes = await Promise.all(servers.map(probeUrl));
  if (probes.some(({ answer }) => answer === 'open')) return;
  const faults = servers.map((url, at) => `${url} (${probes[at]!.cause})`).join(' or ');
  throw new Error(`this machine cannot reach the server at ${faults}. Open that port to it, and try again.`);
}

async function installShutdown(release: string): Promise<void> {
  const [file, unit] = [unitFile(SHUTDOWN_UNIT), shutdownUnit(release)];
  const isSame = readIfThere(file) === unit;
  if (!isSame) replaceFileDurably(file, unit, 0o644);
  await systemctl('enable', '--now', ...(isSame ? ['--no-reload'] : []), SHUTDOWN_UNIT);
}

/** Resolves to the machine's roles. Whatever is as it should be is left alone, so this can be run again. */
export async function install(options: InstallOptions, say: Say): Promise<Role[]> {
  process.umask(0o022);
  const roles = chooseRoles(options);
  await checkMachine(roles, options);
  const hasServer = roles.includes('server');
  const handWritten = roles.filter(isHandWritten);
  const settings = new Map<Role, string>();
  for (const role of roles) settings.set(role, await settingsFor(role, hasServer, options));
  const settingsOf = (role: Role): Settings => parseSettings(settings.get(role)!);
  const newcomers = roles.filter(
    (role) =>
      role !== 'server' &&
      !settingsOf(role).SKEP_INSECURE &&
      !existsSync(credentialsFile(role, dataFolderOf(role, settingsOf(role)))),
  );
  await checkJoining(newcomers, hasServer, options);

  if (roles.includes('cell')) await installPackages(settingsOf('cell'), say);
  const [previous, release] = [targetOf(CURRENT_RELEASE), await placeProgram()];
  say(`The program is in ${release}`);
  // A hand-written unit finds its skep on the PATH, and may yet have to start that again.
  if (!previous && handWritten.length === 0) makeCurrent(release);
  mkdirSync(SETTINGS_FOLDER, { recursive: true });
  mkdirSync(RUNTIME_FOLDER, { recursive: true, mode: 0o700 });
  if (hasServer) noteNewCluster(settingsOf('server'));
  // So that a run after a failure knows all the roles.
  for (const role of roles) {
    if (!installedRoles().includes(role)) writeFiles(planDaemon(role, release, settings.get(role)!));
  }

  const plan: Planner = (role) => {
    const joinsLocally = role !== 'server' && newcomers.includes(role) && !options.servers;
    const local = joinsLocally ? { SKEP_SERVER: readCredentials(adminFile()).urls.join() } : {};
    if (handWritten.includes(role)) say(`Taking over from the hand-written ${unitOf(role)}, with its settings`);
    return {
      daemon: planDaemon(role, release, withSettings(settings.get(role)!, local)),
      async token() {
        if (!joinsLocally) return options.tokens[role];
        if (role === 'cell') await revokeEarlierCell(settingsOf(role).SKEP_ID ?? hostname(), say);
        return localToken(role);
      },
    };
  };
  await bringUp(roles, plan, say);
  if (roles.includes('cell')) await installShutdown(release);
  makeCurrent(release);
  if (hasServer) await giveFirstSettings();
  if (previous !== release) removeReleasesBut([release, previous]);
  await run('sync', ['--file-system', '/etc', release]);
  return roles;
}
