import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readCredentials } from '../client/credentials.js';
import type { Target } from '../client/target.js';
import { UsageError } from './usage-error.js';

export const DEFAULT_SERVER = 'http://127.0.0.1:8889';

export interface TargetOptions {
  server?: string;
  credentials?: string;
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

function localTarget(): Target | undefined {
  const { SKEP_DATA_DIR: dataFolder } = process.env;
  const path = [
    dataFolder && join(dataFolder, 'admin.json'),
    localCredentialsPath(),
    join(stateFolder(), 'server', 'admin.json'),
  ].find((at) => at && existsSync(at));
  return path ? readCredentials(path) : undefined;
}

/** The server that a client command talks to. */
export function resolveTarget({ server, credentials }: TargetOptions): Target {
  const urls = server ? parseServerUrls(server) : undefined;
  if (credentials) {
    const target = readCredentials(credentials);
    return { ...target, urls: urls ?? target.urls };
  }
  const local = localTarget();
  if (!urls) return local ?? { urls: [DEFAULT_SERVER] };
  // The local token goes to no server but its own.
  const isLocal = (url: string): boolean => local?.urls.includes(url.replace('//localhost:', '//127.0.0.1:')) ?? false;
  return urls.every(isLocal) ? { ...local, urls } : { urls };
}
