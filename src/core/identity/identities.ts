// Who holds each name. A certificate says who its bearer is; these records say only whether that still counts,
// and what a deployer may do.
import * as z from 'zod';
import { type Role, ROLES } from '../../api/endpoint.js';
import type { Grant } from '../../api/identity-names.js';
import { rights } from '../../api/rights.js';
import { accept, answering, type Context, type Decision, refuse } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { msOf } from '../time.js';
import { tokens } from './tokens.js';

/** The latest grant of a name. It is kept for good, since it is what shuts out the earlier ones. */
const storedHolder = z.object({
  role: z.enum(ROLES),
  name: z.string(),
  sinceMs: z.number(),
  /** When its newest certificate expires. */
  expiresAtMs: z.number(),
  revoked: z.literal(true).optional(),
  /** Of the key that it joined with, so that a join whose answer was lost can be repeated. */
  keyDigest: z.string().optional(),
  /** A deployer's. They count only for the grant of this `sinceMs`. */
  rights: rights.optional(),
});
export type Holder = Readonly<z.infer<typeof storedHolder>>;

export const holders = new Table<Holder>('identity', storedHolder);

/** Where each identity last connected from. It outlasts a lost router, which goes on serving from its last table. */
export const origins = new Table<{ readonly address: string }>('member-origin', z.object({ address: z.string() }));

export const keyOf = ({ role, name }: Pick<Grant, 'role' | 'name'>): string => `${role}/${name}`;

export function statusOf({ revoked, expiresAtMs }: Holder, nowMs: number): 'active' | 'expired' | 'revoked' {
  return revoked ? 'revoked' : expiresAtMs <= nowMs ? 'expired' : 'active';
}

/** A grant that is newer than the record counts: a standby made it, or the store has been restored since. */
export function isWithdrawn(grant: Grant, holder: Holder | undefined): boolean {
  if (!holder) return false;
  return holder.revoked ? grant.sinceMs <= holder.sinceMs : grant.sinceMs < holder.sinceMs;
}

export function isRecorded(grant: Grant, expiresAtMs: number, holder: Holder | undefined): boolean {
  return holder?.sinceMs === grant.sinceMs && holder.expiresAtMs >= expiresAtMs;
}

/** Notes a certificate, so that it is listed and can be revoked. */
export function recordCertificate(state: State, grant: Grant, expiresAtMs: number): Decision<Grant> {
  const holder = holders.get(state, keyOf(grant));
  if (isWithdrawn(grant, holder)) return refuse('Unauthorized', 'these credentials have been revoked');
  if (isRecorded(grant, expiresAtMs, holder)) return answering(grant, accept());
  const { role, name, sinceMs } = grant;
  const kept = holder?.sinceMs === sinceMs ? holder : { role, name, sinceMs };
  return answering(grant, accept([holders.put(state, keyOf(grant), { ...kept, expiresAtMs })]));
}

/** Gives a name to a new holder, which shuts out every earlier one. */
export function grantAnew(state: State, wanted: Omit<Holder, 'sinceMs'>, context: Context): Decision<Grant> {
  const earlierMs = holders.get(state, keyOf(wanted))?.sinceMs ?? 0;
  const holder = { ...wanted, sinceMs: Math.max(msOf(context.nowNs), earlierMs + 1) };
  return answering(holder, accept([holders.put(state, keyOf(holder), holder)]));
}

export function grantCredentials(state: State, wanted: Omit<Holder, 'sinceMs'>, context: Context): Decision<Grant> {
  if ((wanted.role === 'deployer') !== (wanted.rights !== undefined))
    return refuse('InvalidRequest', 'rights: a deployer must have them, and no other role can');
  const holder = holders.get(state, keyOf(wanted));
  if (holder && statusOf(holder, msOf(context.nowNs)) === 'active') {
    const advice = `choose another name, or first run \`skep credentials revoke ${keyOf(wanted)}\``;
    return refuse('ResourceExists', `the ${wanted.role} ${wanted.name} has credentials already: ${advice}`);
  }
  return grantAnew(state, wanted, context);
}

/** Withdraws every grant of the name that has been made until now. */
export function revokeIdentity(state: State, role: Role, name: string, context: Context): Decision {
  const key = keyOf({ role, name });
  const holder = holders.get(state, key);
  if (!holder) return refuse('ResourceNotFound', `no ${role} is named ${name}: see \`skep credentials list\``);
  // No earlier than any join token, even one that was dated by a clock that ran ahead.
  const tokenTimes = [...tokens.all(state).values()].map(({ createdAtMs }) => createdAtMs);
  const sinceMs = Math.max(holder.sinceMs, msOf(context.nowNs), ...tokenTimes);
  return accept([
    holders.put(state, key, { role, name, sinceMs, expiresAtMs: holder.expiresAtMs, revoked: true }),
    // A rented machine's address goes to a stranger next.
    ...(origins.get(state, key) ? [origins.put(state, key, undefined)] : []),
  ]);
}

/** For a cell that is being removed. It is never refused, since a cell of an insecure cluster has no identity. */
export function revokeCell(state: State, cellId: string, context: Context): Decision {
  const decision = revokeIdentity(state, 'cell', cellId, context);
  return decision.ok ? decision : accept();
}
