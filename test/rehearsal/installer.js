// Stands for `skep install` and systemd, which only a guest may run. It gives the daemons the settings that `install`
// gives them, and restarts them in its order.
import { spawn } from 'node:child_process';
import { existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readCredentials } from '../../src/client/credentials.js';
import { defaultDataFolder, ROLES, settingsFile, unitFile, unitOf } from '../../src/machine/layout.js';
import { firstSettings, withSettings } from '../../src/machine/settings.js';
import { MALLOC_MMAP_THRESHOLD_ } from '../../src/machine/units.js';
import { BUSYBOX } from '../containers/images.js';
import { PEERS_FOLDER } from '../support/peers.js';

export const BUILDAH = join(PEERS_FOLDER, 'buildah/bin/buildah');
const SERVICE_MANAGER = join(import.meta.dirname, '../router/service-manager.py');
const READY_MS = 120_000;

export function installerOn(machine, { python, memoryMb }) {
  const { address, disk, sh } = machine;
  /** By role: its settings, and the release that it runs. */
  const installed = new Map();
  const logOf = (role) => join(disk, `log/${role}`);
  const starts = (role) => readFileSync(logOf(role), 'utf8').match(/^ready/gm)?.length ?? 0;
  const untilStart = (role, count) =>
    expect.poll(() => starts(role), { timeout: READY_MS, message: `${role} on ${machine.name}` }).toBe(count);

  async function start(role) {
    const daemon = `set -a; . ${settingsFile(role)}; exec $RELEASE/bin/skep ${role}`;
    const manager = `mkdir /run/${role}; cd /run/${role}; echo $$ >pid; exec ${python} ${SERVICE_MANAGER} /bin/sh -c '${daemon}'`;
    const log = openSync(logOf(role), 'a');
    const env = { ...machine.env, MALLOC_MMAP_THRESHOLD_ };
    spawn('nsenter', [...machine.enter, 'sh', '-ec', manager], { env, stdio: ['ignore', log, log] });
    await untilStart(role, 1);
  }

  async function restart(role) {
    const before = starts(role);
    await sh(`kill -HUP $(cat /run/${role}/pid)`);
    await untilStart(role, before + 1);
  }

  async function newSettings(role, release, isJoining) {
    const own = { SKEP_DATA_DIR: defaultDataFolder(role), ...firstSettings(role) };
    if (role === 'server') return { ...own, SKEP_ADVERTISE: `https://${address}:8889` };
    if (role === 'cell')
      Object.assign(own, { SKEP_BUSYBOX: BUSYBOX, SKEP_BUILDAH: BUILDAH, SKEP_MEMORY_MB: `${memoryMb}` });
    if (isJoining) return own;
    const { urls } = readCredentials(join(disk, defaultDataFolder('server'), 'admin.json'));
    const [token] = /skep1\.\S+/.exec(await sh(`${release}/bin/skep token create --role ${role}`));
    const ownAddress = { [role === 'cell' ? 'SKEP_ADDRESS' : 'SKEP_INTERNAL_ADDRESS']: address };
    return { ...own, ...ownAddress, SKEP_SERVER: urls.join(), SKEP_JOIN_TOKEN: token };
  }

  async function install(release, roles, { server, tokens }) {
    const isNewCluster = roles.includes('server') && !existsSync(join(disk, defaultDataFolder('server'), 'skep.db'));
    for (const role of ROLES.filter((one) => roles.includes(one))) {
      const before = installed.get(role);
      const first = before ?? withSettings('', await newSettings(role, release, server !== undefined));
      const settings = withSettings(first, {
        SKEP_SERVER: server,
        SKEP_JOIN_TOKEN: tokens[role] || undefined,
        RELEASE: release,
      });
      if (settings === before) continue;
      installed.set(role, settings);
      writeFileSync(join(disk, `${role}.env`), settings);
      await sh(`cp ${disk}/${role}.env ${settingsFile(role)}; touch ${unitFile(unitOf(role))}`);
      await (before ? restart(role) : start(role));
    }
    if (isNewCluster) await sh(`${release}/bin/skep settings set network.isolate true`);
  }

  const logs = () => [...installed.keys()].map((role) => [role, readFileSync(logOf(role), 'utf8')]);
  return { install, restart, logs };
}
