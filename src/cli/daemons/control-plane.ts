// What `skep server` and `skep dev` share: a data folder with a store in it, and a server over that.
import { existsSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { formatCredentials } from '../../client/credentials.js';
import type { Target } from '../../client/target.js';
import { type Address, formatAddress, isLoopbackHost } from '../../platform/addresses.js';
import { isDiskFullError } from '../../platform/disk-space.js';
import { replaceFileDurably } from '../../platform/files.js';
import type { PluginOptions } from '../../server/resources/plugin-options.js';
import { UsageError } from '../usage-error.js';

export const DEFAULT_LOST_AFTER_MS = 10_000;

export function requireLoopback(address: Address, because: string): void {
  if (!isLoopbackHost(address.host)) {
    throw new UsageError(`${because}, so it listens on loopback only, not on ${formatAddress(address)}`);
  }
}

export function adminFileIn(dataFolder: string): string {
  return join(dataFolder, 'admin.json');
}

export function writeAdminFile(dataFolder: string, target: Target): void {
  const [file, content] = [adminFileIn(dataFolder), Buffer.from(formatCredentials(target))];
  try {
    replaceFileDurably(file, content);
  } catch (error) {
    if (!isDiskFullError(error) || !existsSync(file)) throw error;
    if (readFileSync(file).equals(content)) return;
    // There is no room for a second copy, and a server must start all the same.
    writeFileSync(file, content, { flag: 'r+' });
    truncateSync(file, content.length);
  }
}

export function pluginsFrom({ pluginDir = [] }: { pluginDir?: string[] }, dataFolder: string): PluginOptions {
  const missing = pluginDir.find((folder) => !statSync(folder, { throwIfNoEntry: false })?.isDirectory());
  if (missing) throw new UsageError(`--plugin-dir: there is no folder ${resolve(missing)}`);
  return {
    folders: pluginDir.map((folder) => resolve(folder)),
    workFolder: resolve(dataFolder, 'resources'),
    packageFolder: resolve(dataFolder, 'providers'),
  };
}
