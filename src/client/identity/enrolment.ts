// How a cell or a router gets its certificates. Each has a new key, which is made here and stays here.
import { join, renewCertificate } from '../../api/identity.js';
import { type JoinToken, type MemberRole, SERVER_NAME } from '../../api/identity-names.js';
import { type KeyPair, newKeyPair } from '../../platform/certificates/keys.js';
import { causeOf } from '../../platform/errors.js';
import { ApiClient, UnreachableError } from '../api-client.js';
import type { Target } from '../target.js';
import { isAnswerWithoutTls } from './connection-fault.js';
import { findPinnedCa } from './pinned-ca.js';

export interface JoinRequest {
  readonly role: MemberRole;
  readonly name: string;
  readonly urls: readonly string[];
  readonly token: JoinToken;
  /** The same for each attempt, by which the server knows an attempt whose answer was lost. */
  readonly keys: KeyPair;
}

async function caOf({ urls, token }: JoinRequest, signal: AbortSignal): Promise<string> {
  const faults: string[] = [];
  let isWorthRetrying = false;
  for (const url of urls) {
    try {
      const ca = await findPinnedCa(url, token.caFingerprint, signal);
      if (ca) return ca;
      faults.push(`${url} is not of the cluster that made this join token`);
    } catch (error) {
      signal.throwIfAborted();
      const isPlain = isAnswerWithoutTls(error);
      faults.push(isPlain ? `${url} does not speak TLS` : `cannot reach ${url} (${causeOf(error)})`);
      isWorthRetrying ||= !isPlain;
    }
  }
  if (isWorthRetrying) throw new UnreachableError(faults.join('; '));
  throw new Error(`${faults.join('; ')}, so the token was not sent. Check --server.`);
}

/** One attempt. After an `UnreachableError` another may succeed. */
export async function joinOnce(request: JoinRequest, signal: AbortSignal): Promise<Target> {
  const { role, name, urls, token, keys } = request;
  const tls = { ca: await caOf(request, signal), servername: SERVER_NAME };
  const client = new ApiClient({ urls, token: token.secret, tls });
  const { certificate } = await client.call(join, { role, name, publicKey: keys.publicKey }, { signal });
  return { urls, tls: { ...tls, cert: certificate, key: keys.privateKey } };
}

export async function renewOnce(target: Target, signal: AbortSignal): Promise<Target> {
  const { publicKey, privateKey } = await newKeyPair();
  const { certificate } = await new ApiClient(target).call(renewCertificate, { publicKey }, { signal });
  return { ...target, tls: { ...target.tls, cert: certificate, key: privateKey } };
}
