import { accessSync, constants, existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readCredentials } from '../client/credentials.js';
import type { Target } from '../client/target.js';
import { codeOf } from '../platform/errors.js';
import { UsageError } from './usage-error.js';

export const DEFAULT_SERVER = 'http://127.0.0.1:8889';

/** Where a server that systemd runs keeps its admin's credentials. */
export const UNIT_ADMIN_FILE = '/var/lib/skep-server/admin.json';

export interface TargetOptions {
  server?: string;
  credentials?: string;
  /** Its name. By the time that a command runs, `credentials` is that context's file. */
  context?: string;
}

/** Where data folders go by default. */
export function stateFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'skep');
}

/** A link to the `admin.json` of the `skep dev` that this user started last, whatever its data folder. */
export function localCredentialsPath(): string {
  return join(stateFolder(), 'local.json');
}

export function parseServerUrls(text: string): string[] {
  return text.split(',').map((item) => {
    const url = URL.parse(item.trim());
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
      throw new UsageError(`--server takes URLs such as ${DEFAULT_SERVER}, not "${item}"`);
    }
    return url.origin;
  });
}

export function accessTo(path: string): 'readable' | 'forbidden' | 'absent' {
  try {
    accessSync(path, constants.R_OK);
    return 'readable';
  } catch (error) {
    return codeOf(error) === 'EACCES' ? 'forbidden' : 'absent';
  }
}

/** The credentials of the cluster on this machine. With `prefersServer`, a `skep server` comes before a `skep dev`. */
export function findAdminFile({ prefersServer = false } = {}): string | undefined {
  const { SKEP_DATA_DIR: dataFolder } = process.env;
  const named = dataFolder ? [join(dataFolder, 'admin.json')] : [];
  const [dev, server] = [localCredentialsPath(), join(stateFolder(), 'server', 'admin.json')];
  const own = [...named, ...(prefersServer && !dataFolder ? [server, dev] : [dev, server])];
  const found = own.find((path) => existsSync(path));
  const mayBeUnit = !dataFolder && (!found || (prefersServer && found === dev));
  return mayBeUnit && accessTo(UNIT_ADMIN_FILE) === 'readable' ? UNIT_ADMIN_FILE : found;
}

/** The server that a client command talks to. */
export function resolveTarget({ server, credentials }: TargetOptions): Target {
  const urls = server ? parseServerUrls(server) : undefined;
  if (credentials) {
    const target = readCredentials(credentials);
    return { ...target, urls: urls ?? target.urls };
  }
  const adminFile = findAdminFile();
  const local = adminFile ? readCredentials(adminFile) : undefined;
  if (!urls) return local ?? { urls: [DEFAULT_SERVER] };
  // The local token goes to no server but its own.
  const isLocal = (url: string): boolean => local?.urls.includes(url.replace('//localhost:', '//127.0.0.1:')) ?? false;
  return urls.every(isLocal) ? { ...local, urls } : { urls };
}
