import { existsSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { installedRoles, isHandWritten } from './install.js';
import {
  COMMAND,
  CURRENT_RELEASE,
  PROGRAM_FOLDER,
  ROLES,
  RUNTIME_FOLDER,
  SETTINGS_FOLDER,
  settingsFile,
  SHUTDOWN_UNIT,
  unitFile,
  unitOf,
  userOf,
  WORKLOADS_SCOPE,
} from './layout.js';
import { targetOf } from './program.js';
import { dataFolderOf } from './settings.js';
import { hasUser, run, type Say } from './system.js';
import { systemctl } from './systemd.js';

export const dataFolders = (): string[] => ROLES.map((role) => dataFolderOf(role)).filter((path) => existsSync(path));

async function stopWorkloads(): Promise<void> {
  await systemctl('stop', unitOf('cell'));
  const settings = [
    `--property=EnvironmentFile=${settingsFile('cell')}`,
    `--setenv=SKEP_DATA_DIR=${dataFolderOf('cell')}`,
  ];
  const command = [join(CURRENT_RELEASE, 'bin/skep'), 'cell', '--stop-workloads'];
  await run('systemd-run', ['--quiet', '--wait', '--pipe', '--collect', ...settings, ...command]);
  // There is none if nothing has run.
  await systemctl('kill', '--signal=SIGKILL', WORKLOADS_SCOPE).catch(() => {});
}

async function purgeData(say: Say): Promise<void> {
  for (const folder of dataFolders()) {
    say(`Deleting ${folder}`);
    // It may be a link into /var/lib/private, or a disk of its own.
    await run('find', [realpathSync(folder), '-xdev', '-mindepth', '1', '-delete']);
    await run('rm', ['-d', '-f', realpathSync(folder), folder]).catch(() => {});
  }
  rmSync(SETTINGS_FOLDER, { recursive: true, force: true });
  for (const user of ROLES.map(userOf)) {
    if (user && hasUser(user)) await run('userdel', [user]);
  }
}

/** Packages stay, since something else may have come to use them. */
export async function uninstall({ purge }: { purge?: boolean }, say: Say): Promise<void> {
  const roles = installedRoles();
  const foreign = roles.find(isHandWritten);
  if (foreign)
    throw new Error(`${unitOf(foreign)} was written by hand. Run \`skep install\` first, or remove it yourself.`);
  if (roles.includes('cell')) {
    say('Stopping the workloads');
    await stopWorkloads();
  }
  const units = [SHUTDOWN_UNIT, ...roles.map(unitOf)].filter((unit) => existsSync(unitFile(unit)));
  if (units.length > 0) {
    say(`Removing ${units.join(', ')}`);
    await systemctl('disable', '--now', ...units);
    await systemctl('reset-failed', ...units).catch(() => {});
    for (const unit of units) rmSync(unitFile(unit));
    await systemctl('daemon-reload');
  }
  if (purge) await purgeData(say);
  say(`Removing ${PROGRAM_FOLDER}`);
  if (targetOf(COMMAND)?.startsWith(PROGRAM_FOLDER)) rmSync(COMMAND);
  for (const folder of [PROGRAM_FOLDER, RUNTIME_FOLDER]) rmSync(folder, { recursive: true, force: true });
}
