import { existsSync, statfsSync } from 'node:fs';
import { release } from 'node:os';
import { formatBytes } from '../../api/format.js';
import { DEFAULT_NETWORK_PORT } from '../../api/network/layout.js';
import { stateOf } from '../daemon.js';
import { isHandWritten } from '../install.js';
import { CURRENT_RELEASE, type Role, settingsFile, SHUTDOWN_UNIT, unitOf } from '../layout.js';
import { missingBackupPackages, missingNetworkPackages, missingPackages } from '../packages.js';
import { targetOf } from '../program.js';
import { dataFolderOf, readSettings } from '../settings.js';
import { readIfThere, run } from '../system.js';
import { hasCgroupsVersion2, OLDEST_SYSTEMD, propertiesOf, systemdVersion } from '../systemd.js';
import { checkBuildah } from './buildah.js';
import { failure, type Finding, ok, orOk, warning } from './finding.js';
import { checkRuleset } from './firewall.js';

const INSTALL = 'sudo skep install';
const CONTROLLERS = ['cpu', 'memory', 'pids'];
const GB = 2 ** 30;

async function checkPrograms(roles: readonly Role[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  const builds: Finding[] = [];
  const systemd = await systemdVersion();
  const versions = [`Linux ${release()}`, `Node ${process.versions.node}`, ...(systemd ? [`systemd ${systemd}`] : [])];
  if (systemd !== undefined && systemd < OLDEST_SYSTEMD) {
    findings.push(
      warning('programs', `systemd ${systemd} is too old for \`skep install\``, 'move to Debian 12 or Ubuntu 22.04'),
    );
  }
  if (roles.length === 0 || roles.includes('cell')) {
    // Where skep is not installed, containers are an option.
    const lack = roles.length > 0 ? failure : warning;
    const settings = roles.length > 0 ? readSettings('cell') : {};
    const missing = missingPackages(settings);
    if (missing.length > 0) {
      findings.push(
        lack('programs', `containers need ${missing.join(', ')}`, `sudo apt-get install ${missing.join(' ')}`),
      );
    }
    const forNetwork = await missingNetworkPackages();
    if (forNetwork.length > 0) {
      const fix = `sudo apt-get install --no-install-recommends ${forNetwork.join(' ')}, and restart the cell`;
      findings.push(warning('programs', `the private network between machines needs ${forNetwork.join(', ')}`, fix));
    }
    const forBackups = missingBackupPackages();
    if (forBackups.length > 0) {
      const fix = `sudo apt-get install --no-install-recommends ${forBackups.join(' ')}`;
      findings.push(warning('programs', `backups of volumes need ${forBackups.join(', ')}`, fix));
    }
    if (release().localeCompare('5.10', 'en', { numeric: true }) < 0) {
      findings.push(lack('programs', `containers need Linux 5.10, and this is ${release()}`, 'install a newer kernel'));
    }
    builds.push(await checkBuildah(settings.SKEP_BUILDAH));
    const runc = await run(settings.SKEP_RUNC ?? 'runc', ['--version']).catch(() => undefined);
    if (runc) versions.push(runc.split('\n')[0]!.replace(' version', ''));
  }
  return [...orOk(findings, 'programs', versions.join(', ')), ...builds];
}

function checkCgroups(roles: readonly Role[]): Finding[] {
  if (roles.length > 0 && !roles.includes('cell')) return [];
  if (!hasCgroupsVersion2()) {
    const fix = 'boot with systemd.unified_cgroup_hierarchy=1';
    return [
      (roles.length > 0 ? failure : warning)('cgroups', '`skep install` needs version 2, which is not mounted', fix),
    ];
  }
  const present = readIfThere('/sys/fs/cgroup/cgroup.controllers')!.split(/\s+/);
  const lacking = CONTROLLERS.filter((name) => !present.includes(name));
  if (lacking.length === 0) return [ok('cgroups', `version 2, with ${CONTROLLERS.join(', ')}`)];
  const fix = `boot with ${lacking.map((name) => `cgroup_enable=${name}`).join(' ')}`;
  return [failure('cgroups', `limits need the controller ${lacking.join(', ')}`, fix)];
}

async function checkDaemon(role: Role): Promise<Finding> {
  const unit = unitOf(role);
  if (isHandWritten(role)) {
    return warning(role, `${unit} is written by hand, and may not survive a restart or a reboot`, INSTALL);
  }
  const { isActive, isReady, pid } = await stateOf(role);
  const log = `see why with \`journalctl -u ${unit}\``;
  if (!isActive) return failure(role, `${unit} does not run`, `${log}, then: sudo systemctl start ${unit}`);
  if (!isReady) return failure(role, `${unit} runs, but has no link to a server`, log);
  const current = targetOf(CURRENT_RELEASE);
  if (!targetOf(`/proc/${pid}/exe`)?.startsWith(`${current}/`)) {
    return warning(role, `${unit} runs another release than ${current}`, 'run `skep upgrade` again');
  }
  if (role === 'cell' && (await propertiesOf(SHUTDOWN_UNIT, 'ActiveState')).ActiveState !== 'active') {
    return failure(role, `without ${SHUTDOWN_UNIT}, a reboot cuts workloads short`, INSTALL);
  }
  return ok(role, `${unit} is ready`);
}

function portsOf(role: Role): number[] {
  const { SKEP_LISTEN, SKEP_TLS_LISTEN } = readSettings(role);
  return [SKEP_LISTEN, SKEP_TLS_LISTEN].flatMap((address) => (address ? Number(address.split(':').at(-1)) : []));
}

export async function checkFirewall(roles: readonly Role[]): Promise<Finding[]> {
  const ruleset = await run('nft', ['list', 'ruleset']).catch(() => undefined);
  // A cell that was started by hand shows only by its table.
  const runsContainers = roles.includes('cell') || /^table inet skep-\w+ /m.test(ruleset ?? '');
  if (roles.length === 0 && !runsContainers) return [];
  const open = roles
    .filter((role) => role !== 'server' && !isHandWritten(role) && !readSettings(role).SKEP_MEMBERS_ONLY)
    .map((role) =>
      warning(
        'firewall',
        `the ${role}'s ${role === 'cell' ? 'mapped' : 'private'} ports admit anyone who can reach this machine`,
        `add SKEP_MEMBERS_ONLY=true to ${settingsFile(role)}, then: ${INSTALL}`,
      ),
    );
  const ownPort = roles.includes('cell') ? readSettings('cell').SKEP_NETWORK_PORT : undefined;
  const isLinked = roles.includes('cell') || ruleset?.includes('"skepw');
  const udpPort = isLinked ? Number(ownPort ?? DEFAULT_NETWORK_PORT) : undefined;
  const needs = { runsContainers, udpPort, ports: roles.flatMap(portsOf) };
  return [...(ruleset === undefined ? [] : checkRuleset(ruleset, needs)), ...open];
}

async function checkTimeService(): Promise<Finding[]> {
  const said = await run('timedatectl', ['show', '--property=NTPSynchronized', '--value']).catch(() => undefined);
  if (said !== 'no') return [];
  const fix = 'sudo apt-get install systemd-timesyncd && sudo timedatectl set-ntp true';
  return [warning('clock', 'nothing keeps it right, so certificates and schedules will drift', fix)];
}

function checkDisk(folder: string): Finding {
  const { bavail, blocks, bsize, ffree, files } = statfsSync(folder);
  const free = bavail * bsize;
  const detail = `${formatBytes(free)} of ${formatBytes(blocks * bsize)} free for ${folder}`;
  const fix = `see what fills it with \`du -xh --max-depth=2 ${folder}\`, and free some or enlarge the disk`;
  if (files > 0 && ffree / files < 0.02)
    return failure('disk', `${folder} is nearly out of inodes`, 'delete many small files');
  if (free < GB / 2) return failure('disk', detail, fix);
  return free < 20 * GB && bavail / blocks < 0.1 ? warning('disk', detail, fix) : ok('disk', detail);
}

/** With no roles, it checks whether the machine is fit for them. */
export async function checkMachine(roles: readonly Role[]): Promise<Finding[]> {
  const folders = roles.map((role) => dataFolderOf(role)).filter((folder) => existsSync(folder));
  const disks = (folders.length > 0 ? folders : ['/var/lib']).map(checkDisk);
  const others = await Promise.all([...roles.map(checkDaemon), checkFirewall(roles), checkTimeService()]);
  return [...(await checkPrograms(roles)), ...checkCgroups(roles), ...disks, ...others.flat()];
}
