import type { Grant, MemberRole } from '../../api/identity-names.js';
import { cells, links } from '../cells/cells.js';
import { accept, answering, type Context, type Decision, refuse } from '../decision.js';
import type { State } from '../state/state.js';
import { msOf } from '../time.js';
import { grantAnew, type Holder, holders, keyOf, recordCertificate, statusOf } from './identities.js';
import { type Token, tokens } from './tokens.js';

const MAX_TOKENS = 10_000;
/** How long a cell that has joined keeps its name without connecting. */
const FIRST_LINK_MS = 60_000;

export const tokenIdOf = (digest: string): string => digest.slice(0, 10);

export const BAD_TOKEN = refuse(
  'Unauthorized',
  'the join token has expired or been revoked: make a new one with `skep token create`',
);

export function usableToken(state: State, digest: string, context: Context): Token | undefined {
  const token = tokens.get(state, digest);
  return token && token.expiresAtMs > msOf(context.nowNs) ? token : undefined;
}

/** Also forgets those that have expired. */
export function addToken(
  state: State,
  { digest, role, lifetimeMs }: { digest: string; role: MemberRole; lifetimeMs: number },
  context: Context,
): Decision<Token> {
  const nowMs = msOf(context.nowNs);
  const all = tokens.all(state);
  const expired = [...all].filter(([, { expiresAtMs }]) => expiresAtMs <= nowMs);
  if (all.size - expired.length >= MAX_TOKENS) {
    return refuse('InvalidRequest', `there are ${MAX_TOKENS} join tokens, which is the limit: one can join many cells`);
  }
  // Later than every revocation, even one that was dated by a clock that ran ahead.
  let createdAtMs = nowMs;
  for (const { revoked, sinceMs } of holders.all(state).values())
    if (revoked) createdAtMs = Math.max(createdAtMs, sinceMs + 1);
  const token = { role, createdAtMs, expiresAtMs: nowMs + lifetimeMs };
  const removals = expired.map(([key]) => tokens.put(state, key, undefined));
  return answering(token, accept([...removals, tokens.put(state, digest, token)]));
}

export function revokeToken(state: State, id: string): Decision {
  const digests = [...tokens.all(state).keys()].filter((digest) => tokenIdOf(digest) === id);
  if (digests.length === 0) return refuse('ResourceNotFound', `no join token has the id ${id}`);
  return accept(digests.map((digest) => tokens.put(state, digest, undefined)));
}

export interface JoinRequest {
  readonly tokenDigest: string;
  readonly role: MemberRole;
  readonly name: string;
  readonly keyDigest: string;
  readonly expiresAtMs: number;
}

function isCellLive(state: State, id: string, holder: Holder | undefined, nowMs: number): boolean {
  if (links.get(state, id)) return true;
  if (!holder) return false;
  const cell = cells.get(state, id);
  if (cell && cell.status !== 'lost') return true;
  const wasLostSinceJoining = cell !== undefined && msOf(BigInt(cell.sinceNs)) > holder.sinceMs;
  return !wasLostSinceJoining && Math.abs(nowMs - holder.sinceMs) < FIRST_LINK_MS;
}

export function joinMember(state: State, request: JoinRequest, context: Context): Decision<Grant> {
  const { tokenDigest, ...wanted } = request;
  const { role, name, keyDigest, expiresAtMs } = wanted;
  const token = usableToken(state, tokenDigest, context);
  if (!token) return BAD_TOKEN;
  if (token.role !== role) {
    const advice = `make one with \`skep token create --role ${role}\``;
    return refuse('Unauthorized', `the join token is for a ${token.role}, not a ${role}: ${advice}`);
  }
  const holder = holders.get(state, keyOf(wanted));
  // Else a machine that still has its token in its command line would undo its own revocation.
  if (holder?.revoked && token.createdAtMs <= holder.sinceMs) {
    return refuse('Unauthorized', `the ${role} ${name} was revoked after this join token was made: make a new one`);
  }
  const nowMs = msOf(context.nowNs);
  const active = holder && statusOf(holder, nowMs) === 'active' ? holder : undefined;
  if (active?.keyDigest === keyDigest) return recordCertificate(state, active, expiresAtMs);
  if (role === 'cell' ? isCellLive(state, name, active, nowMs) : active) {
    const own = role === 'cell' ? 'its own with --id' : 'its own --data-dir';
    const gone = `if that one is gone, run \`skep credentials revoke ${keyOf(wanted)}\` and make a new token`;
    return refuse('ResourceExists', `another ${role} has the name ${name}: give this one ${own}, or ${gone}`);
  }
  return grantAnew(state, wanted, context);
}
