import { randomBytes, X509Certificate } from 'node:crypto';
import { type Grant, grantIn } from '../../api/identity-names.js';
import { holders, isWithdrawn, keyOf, recordCertificate } from '../../core/identity/identities.js';
import { expiryOf, isFromTheFuture, renewalTimeOf, verifiedCertificate } from '../../platform/certificates/inspect.js';
import { type Certified, newKeyPair } from '../../platform/certificates/keys.js';
import { type Renewal } from '../../platform/certificates/renewal.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import type { Authority } from './authority.js';

export interface AdminFile {
  /** What an earlier start left, if anything. */
  read(): Partial<Certified> | undefined;
  write(credentials: Certified & { readonly ca: string }): void;
}

interface Held extends Certified {
  readonly grant: Grant;
}

/** The credentials in a server's `admin.json`. Revoked, they are replaced, so that no admin can be locked out. */
export class LocalAdmin implements Renewal {
  #held: Held | undefined;
  #renewing: Promise<void> | undefined;

  constructor(
    private readonly parts: { engine: Engine; authority: Authority; file: AdminFile; clock: Clock; logger: Logger },
  ) {}

  async start(): Promise<void> {
    const { engine, authority, file, clock } = this.parts;
    const saved = file.read() ?? {};
    const grant = grantIn(verifiedCertificate(saved, authority.pem)?.subjectAltName);
    if (grant?.role === 'admin') this.#held = { cert: saved.cert!, key: saved.key!, grant };
    // Written even if they stay, since the server's URLs may have changed.
    if (this.dueAtMs() > wallTimeMs(clock)) this.#hold(this.#held!);
    else await this.renew();
    const replaceIfRevoked = (): void => {
      if (this.#isRevoked()) this.renew().catch((error: unknown) => this.failed(error));
    };
    engine.listen({ serving: () => (this.#record(), replaceIfRevoked()), committed: replaceIfRevoked });
  }

  dueAtMs(): number {
    if (!this.#held || this.#isRevoked()) return 0;
    const { cert } = this.#held;
    return isFromTheFuture(new X509Certificate(cert), wallTimeMs(this.parts.clock)) ? 0 : renewalTimeOf(cert);
  }

  renew(): Promise<void> {
    return (this.#renewing ??= this.#certify().finally(() => (this.#renewing = undefined)));
  }

  failed(error: unknown): void {
    this.parts.logger.error({ cause: messageOf(error) }, 'cannot renew admin.json');
  }

  #isRevoked(): boolean {
    const { engine } = this.parts;
    const grant = this.#held?.grant;
    return grant !== undefined && engine.isServing && isWithdrawn(grant, holders.get(engine.peek(), keyOf(grant)));
  }

  async #certify(): Promise<void> {
    const { authority, clock } = this.parts;
    const kept = this.#isRevoked() ? undefined : this.#held?.grant;
    const name = `server-${randomBytes(4).toString('hex')}`;
    const grant = kept ?? { role: 'admin', name, sinceMs: wallTimeMs(clock) };
    const { publicKey, privateKey: key } = await newKeyPair();
    const expiresAtMs = authority.expiryOfSuccessor(this.#held && new X509Certificate(this.#held.cert));
    this.#hold({ grant, key, cert: await authority.certifyClient(grant, publicKey, expiresAtMs) });
  }

  #hold(held: Held): void {
    this.parts.file.write({ ca: this.parts.authority.pem, cert: held.cert, key: held.key });
    this.#held = held;
    this.#record();
  }

  #record(): void {
    const { engine } = this.parts;
    const { grant, cert } = this.#held!;
    if (engine.isServing)
      engine.submit((state) => recordCertificate(state, grant, expiryOf(new X509Certificate(cert))));
  }
}
