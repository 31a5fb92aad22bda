import { existsSync } from 'node:fs';
import { findBuildah } from '../cell/builds/buildah.js';
import { findProgram } from '../cell/programs.js';
import { lookForTools } from '../cell/runtime/oci/tools.js';
import { messageOf } from '../platform/errors.js';
import { checkBuildah } from './checks/buildah.js';
import type { Settings } from './settings.js';
import { run, type Say, SYSTEM_PATH } from './system.js';

/** What a cell uses besides the tools for containers, with the Debian package that has it. */
const PACKAGES = { script: 'bsdutils', setpriv: 'util-linux', find: 'findutils' };

/** Without them, only the private network between machines is off. */
const NETWORK_PACKAGES = { wg: 'wireguard-tools', conntrack: 'conntrack' };

const lacking = (packages: Record<string, string>): string[] =>
  Object.entries(packages).flatMap(([program, name]) => (findProgram(program, SYSTEM_PATH) ? [] : name));

export async function missingNetworkPackages(): Promise<string[]> {
  const isInKernel =
    existsSync('/sys/module/wireguard') || (await run('modinfo', ['wireguard']).then(Boolean, () => false));
  return lacking({ ...NETWORK_PACKAGES, ...(!isInKernel && { 'wireguard-go': 'wireguard-go' }) });
}

/** By program, not by package: Docker's `containerd.io` brings a runc, and Debian's package would remove it. */
export function missingPackages({ SKEP_RUNC: runc, SKEP_BUSYBOX: busybox }: Settings): string[] {
  return [...new Set([...lookForTools({ runc, busybox }).missing, ...lacking(PACKAGES)])];
}

export const missingBackupPackages = (): string[] => lacking({ restic: 'restic', getfattr: 'attr' });

export function installBackupPackages(say: Say): Promise<void> {
  return installWithApt(missingBackupPackages(), say);
}

async function installBuildah(chosen: string | undefined, say: Say): Promise<void> {
  if (findBuildah(chosen)) return;
  await installWithApt(['buildah'], say);
  const finding = await checkBuildah(chosen);
  if (finding.status !== 'ok') say(`Note that ${finding.detail}. For that, ${finding.fix}.`);
}

export async function installPackages(settings: Settings, say: Say): Promise<void> {
  await installWithApt(missingPackages(settings), say);
  // An upgrade must not fail for a feature that the machine has done without.
  await installBuildah(settings.SKEP_BUILDAH, say).catch((error: unknown) =>
    say(`Going on without builds of Dockerfiles, since ${messageOf(error)}`),
  );
  await installWithApt(await missingNetworkPackages(), say).catch((error: unknown) =>
    say(`Going on without an encrypted network between machines, since ${messageOf(error)}`),
  );
  await installBackupPackages(say).catch((error: unknown) =>
    say(`Going on without backups, since ${messageOf(error)}`),
  );
}

async function installWithApt(missing: readonly string[], say: Say): Promise<void> {
  if (missing.length === 0) return;
  if (!findProgram('apt-get', SYSTEM_PATH)) {
    throw new Error(`this machine has no apt-get. Install what Debian calls ${missing.join(', ')}, and try again.`);
  }
  say(`Installing ${missing.join(', ')}`);
  // A new machine is often still installing its own updates. needrestart would ask questions, or restart the cell.
  const env = { DEBIAN_FRONTEND: 'noninteractive', NEEDRESTART_SUSPEND: '1' };
  const apt = (...args: string[]): Promise<string> => run('apt-get', ['-o', 'DPkg::Lock::Timeout=600', ...args], env);
  // One broken repository fails the update, though it may not be the one that is needed.
  await apt('update').catch((error: unknown) => say(`Going on, although ${messageOf(error)}`));
  await apt('install', '--yes', '--no-install-recommends', ...missing);
}
