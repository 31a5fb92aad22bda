// How a cell or a router comes by its servers, its identity and its address.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type JoinToken, parseJoinToken } from '../../api/identity-names.js';
import { becomeMember } from '../../client/identity/member.js';
import type { Target } from '../../client/target.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import { systemClock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import { DEFAULT_SERVER, parseServerUrls } from '../target.js';
import { UsageError } from '../usage-error.js';
import { forgetAddress, settleAddress } from './kept-address.js';
import type { MembershipFlags } from './membership-flags.js';

export interface Joining {
  readonly role: 'cell' | 'router';
  readonly name: string;
  /** It must exist. */
  readonly dataFolder: string;
  readonly flags: MembershipFlags;
  /** From its flag. */
  readonly address?: string;
  readonly logger: Logger;
  /** Ends the wait for a server at a first join, which then rejects with its reason, and ends renewal. */
  readonly signal: AbortSignal;
}

export interface Membership {
  /** Ask before each connection, since the certificate is renewed. */
  readonly target: () => Target;
  /** Where other machines reach it. */
  readonly address: string;
}

function insecureTarget({ server, joinToken }: MembershipFlags): Target {
  if (joinToken) throw new UsageError('--insecure drops identities, so it does not go with --join-token');
  const urls = parseServerUrls(server ?? DEFAULT_SERVER);
  const unfit = urls.find((url) => !url.startsWith('http:') || !isLoopbackHost(new URL(url).hostname));
  if (unfit) throw new UsageError(`--insecure goes only with an http:// server on loopback, not with ${unfit}`);
  return { urls };
}

function tokenIn(text: string): JoinToken {
  const token = parseJoinToken(text);
  if (token === 'newer') throw new Error('the join token was made by a newer skep: upgrade skep on this machine');
  if (token) return token;
  throw new UsageError(
    '--join-token takes the whole token that `skep token create` prints, which begins with "skep1."',
  );
}

export async function joinCluster({ flags, dataFolder, address: given, ...member }: Joining): Promise<Membership> {
  if (flags.insecure) {
    const target = insecureTarget(flags);
    return { target: () => target, address: given ?? '127.0.0.1' };
  }
  const { role } = member;
  const urls = flags.server ? parseServerUrls(flags.server) : undefined;
  const plain = urls?.find((url) => url.startsWith('http:'));
  if (plain)
    throw new UsageError(`${plain} has no TLS: write https://, or for a server with --insecure, give that too`);
  const token = flags.joinToken ? tokenIn(flags.joinToken) : undefined;
  const file = join(dataFolder, `${role}-credentials.json`);
  if (!(urls && token) && !existsSync(file)) {
    const advice = `give --server and --join-token, as \`skep token create --role ${role}\` prints them`;
    throw new UsageError(`this ${role} has not joined a cluster yet: ${advice}`);
  }
  const addressFile = join(dataFolder, `${role}-address.json`);
  if (!existsSync(file)) forgetAddress(addressFile);
  const target = await becomeMember({ ...member, file, urls, token, clock: systemClock });
  return { target, address: await settleAddress({ ...member, file: addressFile, given, target }) };
}
