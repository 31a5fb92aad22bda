// How a cell or a router comes by its servers and its identity.
import type { Target } from '../../client/target.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import type { Logger } from '../../platform/logger.js';
import { DEFAULT_SERVER, parseServerUrls } from '../target.js';
import { UsageError } from '../usage-error.js';
import type { MembershipFlags } from './membership-flags.js';

export interface Joining {
  readonly role: 'cell' | 'router';
  readonly name: string;
  /** It must exist. */
  readonly dataFolder: string;
  readonly flags: MembershipFlags;
  readonly logger: Logger;
  /** Ends the wait for a server at a first join, which then rejects with its reason, and ends renewal. */
  readonly signal: AbortSignal;
}

export interface Membership {
  /** Ask before each connection, since the certificate is renewed. */
  readonly target: () => Target;
}

function insecureTarget({ server, joinToken }: MembershipFlags): Target {
  if (joinToken) throw new UsageError('--insecure drops identities, so it does not go with --join-token');
  const urls = parseServerUrls(server ?? DEFAULT_SERVER);
  const unfit = urls.find((url) => !url.startsWith('http:') || !isLoopbackHost(new URL(url).hostname));
  if (unfit) throw new UsageError(`--insecure goes only with an http:// server on loopback, not with ${unfit}`);
  return { urls };
}

export async function joinCluster({ flags }: Joining): Promise<Membership> {
  if (!flags.insecure) throw new UsageError('give --insecure');
  const target = insecureTarget(flags);
  return { target: () => target };
}
