import { existsSync } from 'node:fs';
import { ApiClient } from '../../client/api-client.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import { adminFileIn } from '../daemons/control-plane.js';
import { dataFolderOf } from '../daemons/lifecycle.js';
import { resolveTarget, type TargetOptions } from '../target.js';

/** With no flags, a `skep server` on this machine comes before a `skep dev`, which has no identities to manage. */
export function adminClient(options: TargetOptions): ApiClient {
  const local = adminFileIn(dataFolderOf({ dataDir: process.env.SKEP_DATA_DIR || undefined }, 'server'));
  const usesLocal = !options.credentials && !options.server && existsSync(local);
  return new ApiClient(resolveTarget(usesLocal ? { credentials: local } : options));
}

export const isLoopbackUrl = (url: string): boolean => isLoopbackHost(new URL(url).hostname);

/** The URLs to pass on: what the server advertises, and any others from beyond this machine that we were given. */
export function urlsToShare(advertised: readonly string[], { target }: ApiClient): string[] {
  const all = [...new Set([...advertised, ...target.urls])];
  return all.filter((url) => advertised.includes(url) || !isLoopbackUrl(url));
}
