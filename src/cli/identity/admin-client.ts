import { ApiClient } from '../../client/api-client.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import { resolveTarget, type TargetOptions } from '../target.js';

export const adminClient = (options: TargetOptions): ApiClient => new ApiClient(resolveTarget(options));

export const isLoopbackUrl = (url: string): boolean => isLoopbackHost(new URL(url).hostname);

/** The URLs to pass on: what the server advertises, and any others from beyond this machine that we were given. */
export function urlsToShare(advertised: readonly string[], { target }: ApiClient): string[] {
  const all = [...new Set([...advertised, ...target.urls])];
  return all.filter((url) => advertised.includes(url) || !isLoopbackUrl(url));
}
