import { findProgram } from '../cell/programs.js';
import { lookForTools } from '../cell/runtime/oci/tools.js';
import { messageOf } from '../platform/errors.js';
import type { Settings } from './settings.js';
import { run, type Say, SYSTEM_PATH } from './system.js';

/** What a cell uses besides the tools for containers, with the Debian package that has it. */
const PACKAGES = { script: 'bsdutils', setpriv: 'util-linux', find: 'findutils' };

/** By program, not by package: Docker's `containerd.io` brings a runc, and Debian's package would remove it. */
export function missingPackages({ SKEP_RUNC: runc, SKEP_BUSYBOX: busybox }: Settings): string[] {
  const others = Object.entries(PACKAGES).filter(([program]) => !findProgram(program, SYSTEM_PATH));
  return [...new Set([...lookForTools({ runc, busybox }).missing, ...others.map(([, name]) => name)])];
}

export async function installPackages(settings: Settings, say: Say): Promise<void> {
  const missing = missingPackages(settings);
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
