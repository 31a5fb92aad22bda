// Diego's instance identity: a certificate and a key for each raw container, which the cell signs and renews.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { posix } from 'node:path';
import { expiryOf, verifiedCertificate } from '../../platform/certificates/inspect.js';
import { type Certified, newKeyPair } from '../../platform/certificates/keys.js';
import { keepRenewed } from '../../platform/certificates/renewal.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import { causeOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { Slots } from '../../platform/slots.js';
import type { RunOrder } from '../reconciler.js';
import type { Sandbox } from '../runtime/runtime.js';
import { readSmallFile } from '../runtime/small-file.js';
import { onAbort } from '../waiting.js';
import type { Work } from '../work.js';

const FILES = { cert: 'instance.crt', key: 'instance.key' };
/** For peers whose clocks are a little behind. */
const BACKDATING_MS = 60_000;
/** Making an RSA key holds one of the four threads that file operations need too. */
const KEYS_AT_ONCE = 2;

export interface InstanceAuthority extends Certified {
  readonly lifetimeMs: number;
}

export interface Holder {
  readonly order: Pick<RunOrder, 'id' | 'subject'>;
  readonly work: Work;
  readonly sandbox: Sandbox;
}

export function identityVariables({ identityFolder: folder }: Sandbox): Record<string, string> {
  if (folder === undefined) return {};
  return { CF_INSTANCE_CERT: posix.join(folder, FILES.cert), CF_INSTANCE_KEY: posix.join(folder, FILES.key) };
}

export class InstanceIdentities {
  readonly #making = new Slots(KEYS_AT_ONCE);

  constructor(
    private readonly authority: InstanceAuthority,
    private readonly clock: Clock,
    private readonly logger: Logger,
  ) {
    const ca = new X509Certificate(authority.cert);
    if (expiryOf(ca) < wallTimeMs(clock) + authority.lifetimeMs)
      logger.warn(
        { expiresAt: ca.validTo },
        'the CA of instance identities expires before the certificates that it signs',
      );
  }

  /** Gives it a new key and certificate, and resolves to when those are due for renewal. */
  async issue({ order: { id, subject }, work, sandbox }: Holder, signal: AbortSignal): Promise<number> {
    const [{ publicKey, privateKey }, { certifyInstance }] = await Promise.all([
      this.#making.use(() => newKeyPair('rsa'), signal),
      import('../../platform/certificates/signing.js'),
    ]);
    const nowMs = wallTimeMs(this.clock);
    const cert = await certifyInstance(this.authority, publicKey, {
      commonName: subject.kind === 'task' ? subject.taskGuid : id,
      units: work.definition.certificateProperties?.organizationalUnit ?? [],
      address: sandbox.network.instanceAddress,
      validFromMs: nowMs - BACKDATING_MS,
      expiresAtMs: nowMs + this.authority.lifetimeMs,
    });
    const key = createPrivateKey(privateKey).export({ type: 'pkcs1', format: 'pem' }).toString();
    signal.throwIfAborted();
    // As in Diego, the key comes first: programs load both again when the certificate changes.
    await sandbox.writeIdentity(FILES.key, key);
    await sandbox.writeIdentity(FILES.cert, cert + this.authority.cert);
    return this.#renewalTimeOf(new X509Certificate(cert));
  }

  /** Until the cell closes, or until its result is called. That resolves once nothing more is written. */
  keepRenewed(holder: Holder, closed: AbortSignal): (() => Promise<void>) | undefined {
    if (holder.sandbox.identityFolder === undefined || holder.sandbox.interrupted) return undefined;
    const ended = new AbortController();
    const unlink = onAbort(closed, () => ended.abort());
    const renewing = this.#renew(holder, ended.signal).finally(unlink);
    return () => {
      ended.abort();
      return renewing;
    };
  }

  /** The files say when, so a restarted cell carries on, and mends a renewal that it broke off. */
  async #renew(holder: Holder, signal: AbortSignal): Promise<void> {
    const current = await this.#currentOf(holder.sandbox);
    let dueAtMs = current ? this.#renewalTimeOf(current) : 0;
    const renewal = {
      dueAtMs: () => dueAtMs,
      renew: async () => void (dueAtMs = await this.issue(holder, signal)),
      failed: (error: unknown) =>
        this.logger.error({ container: holder.order.id, cause: causeOf(error) }, 'cannot renew an instance identity'),
    };
    await keepRenewed(renewal, this.clock, signal);
  }

  /** Halfway, so that the cell can be down for the other half. */
  #renewalTimeOf(certificate: X509Certificate): number {
    return (Date.parse(certificate.validFrom) + BACKDATING_MS + expiryOf(certificate)) / 2;
  }

  async #currentOf(sandbox: Sandbox): Promise<X509Certificate | undefined> {
    const read = (name: string): Promise<string | undefined> =>
      readSmallFile(sandbox, posix.join(sandbox.identityFolder!, name)).catch(() => undefined);
    return verifiedCertificate({ cert: await read(FILES.cert), key: await read(FILES.key) }, this.authority.cert);
  }
}
