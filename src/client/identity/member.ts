import { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { describeCaller } from '../../api/identity.js';
import { grantIn, howToRejoin, type JoinToken, type MemberRole } from '../../api/identity-names.js';
import { expiryOf, fingerprintOf, verifiedCertificate, renewalTimeOf } from '../../platform/certificates/inspect.js';
import { newKeyPair } from '../../platform/certificates/keys.js';
import { keepRenewed } from '../../platform/certificates/renewal.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import { causeOf, messageOf } from '../../platform/errors.js';
import { replaceFileDurably } from '../../platform/files.js';
import type { Logger } from '../../platform/logger.js';
import { retry } from '../../platform/retry.js';
import { ApiClient, ApiError, UnreachableError } from '../api-client.js';
import { formatCredentials, readCredentials } from '../credentials.js';
import type { Target } from '../target.js';
import { joinOnce, renewOnce } from './enrolment.js';

const PAUSES = { firstMs: 100, longestMs: 5000 };

export interface MemberOptions {
  readonly role: MemberRole;
  readonly name: string;
  /** Where its credentials are kept. */
  readonly file: string;
  /** They replace those in the file. Without a file, these and the token are needed. */
  readonly urls?: readonly string[];
  readonly token?: JoinToken;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
}

function save({ file }: MemberOptions, target: Target): Target {
  try {
    replaceFileDurably(file, formatCredentials(target));
  } catch (cause) {
    throw new Error(`cannot write ${file}: ${causeOf(cause)}`, { cause });
  }
  return target;
}

const mayPass = (error: unknown): error is Error =>
  error instanceof UnreachableError || (error instanceof ApiError && error.status >= 500);

async function joinPatiently(options: MemberOptions, urls: readonly string[], token: JoinToken): Promise<Target> {
  const { role, name, clock, logger, signal } = options;
  const request = { role, name, urls, token, keys: await newKeyPair() };
  let lastCause = '';
  function shouldRetry(error: unknown): boolean {
    if (!mayPass(error)) return false;
    if (error.message !== lastCause) logger.warn({ cause: (lastCause = error.message) }, 'waiting to join');
    return true;
  }
  const target = save(
    options,
    await retry(() => joinOnce(request, signal), { clock, signal, pauses: PAUSES, shouldRetry }),
  );
  logger.info({ name }, 'joined the cluster');
  return target;
}

/** Throws unless the saved credentials are this member's, of the cluster that any token names. */
function checkSaved({ role, name, file, token }: MemberOptions, { tls = {} }: Target): X509Certificate {
  const certificate = verifiedCertificate(tls, tls.ca);
  const grant = grantIn(certificate?.subjectAltName);
  if (!certificate || grant?.role !== role) {
    throw new Error(`${file} does not hold the credentials of a ${role}. Delete it. ${howToRejoin(role)}`);
  }
  if (grant.name !== name) {
    const advice = `${role === 'cell' ? `give --id ${grant.name}, or ` : ''}give the ${role} ${name} its own --data-dir`;
    throw new Error(`this data folder is that of the ${role} ${grant.name}: ${advice}`);
  }
  if (token && token.caFingerprint !== fingerprintOf(new X509Certificate(tls.ca!).raw)) {
    const advice = `give another --data-dir, or delete ${file} to leave that cluster`;
    throw new Error(`this data folder belongs to another cluster than the join token does: ${advice}`);
  }
  return certificate;
}

async function firstTarget(options: MemberOptions): Promise<{ target: Target; isNew: boolean }> {
  const { role, file, urls, token, clock } = options;
  if (!existsSync(file)) return { target: await joinPatiently(options, urls!, token!), isNew: true };
  const saved = readCredentials(file);
  const expiresAtMs = expiryOf(checkSaved(options, saved));
  const target = { ...saved, urls: urls ?? saved.urls };
  if (expiresAtMs > wallTimeMs(clock)) {
    return { target: target.urls.join() === saved.urls.join() ? target : save(options, target), isNew: false };
  }
  const expired = `this ${role}'s certificate expired at ${new Date(expiresAtMs).toISOString()}`;
  if (!token) throw new Error(`${expired}. ${howToRejoin(role)}`);
  try {
    return { target: await joinPatiently(options, target.urls, token), isNew: true };
  } catch (cause) {
    if (!(cause instanceof ApiError && cause.status === 401)) throw cause;
    throw new Error(`${expired}, and its join token no longer works. ${howToRejoin(role)}`, { cause });
  }
}

/** Joins unless that is done, and keeps the certificate renewed until the signal aborts. Gives the latest one. */
export async function becomeMember(options: MemberOptions): Promise<() => Target> {
  const { token, clock, logger, signal } = options;
  const first = await firstTarget(options);
  let { target } = first;

  async function renew(): Promise<void> {
    try {
      target = await renewOnce(target, signal);
    } catch (error) {
      if (!token || !(error instanceof ApiError && error.status === 401)) throw error;
      target = await joinPatiently(options, target.urls, token);
    }
    // Even if this fails, as on a full disk, the new certificate is in use, and the next renewal saves again.
    save(options, target);
  }

  /** A token beside saved credentials may mean that those were revoked, which only the server can tell. */
  async function rejoinIfRefused(): Promise<void> {
    const ask = (): Promise<unknown> => new ApiClient(target).call(describeCaller, {}, { signal });
    try {
      await retry(ask, { clock, signal, pauses: PAUSES, shouldRetry: mayPass });
      logger.debug({}, 'the join token is not needed');
    } catch {
      // Refused, or the server is too old to be asked. Either way a renewal settles it.
      await renew().catch((error: unknown) => {
        if (!signal.aborted) logger.warn({ cause: messageOf(error) }, 'cannot join again with this token');
      });
    }
  }

  const renewal = {
    dueAtMs: () => renewalTimeOf(target.tls!.cert!),
    renew,
    failed: (error: unknown) => logger.warn({ cause: messageOf(error) }, 'cannot renew the certificate'),
  };
  const settled = token && !first.isNew ? rejoinIfRefused() : Promise.resolve();
  void settled.then(() => keepRenewed(renewal, clock, signal));
  return () => target;
}
