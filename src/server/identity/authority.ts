import { randomBytes, X509Certificate } from 'node:crypto';
import { type Grant, grantUri, SERVER_NAME } from '../../api/identity-names.js';
import { BACKDATING_MS, expiryOf, fingerprintOf, isFromTheFuture } from '../../platform/certificates/inspect.js';
import { type Certified, newKeyPair } from '../../platform/certificates/keys.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import type { Store } from '../../store/store.js';

const FORMAT_VERSION = 1;
/** Tokens and credentials pin the CA, so it is made to outlast the cluster. */
const AUTHORITY_LIFETIME_MS = 100 * 365 * 24 * 60 * 60_000;
/** Clients check these dates by their own clocks, so a start date that came from a wrong clock would lock them out. */
const LONG_AGO_MS = Date.UTC(2000, 0, 1);

const loadSigning = (): Promise<typeof import('../../platform/certificates/signing.js')> =>
  import('../../platform/certificates/signing.js');

/** The cluster's own CA, which all its servers share through their store. */
export class Authority {
  readonly certificate: X509Certificate;
  readonly fingerprint: string;

  private constructor(
    private readonly own: Certified,
    private readonly clock: Clock,
    /** Of the certificates that renew themselves. */
    readonly lifetimeMs: number,
  ) {
    this.certificate = new X509Certificate(own.cert);
    this.fingerprint = fingerprintOf(this.certificate.raw);
  }

  static async open(store: Pick<Store, 'settle'>, clock: Clock, lifetimeMs: number): Promise<Authority> {
    const bytes = await store.settle('certificate-authority', async () => {
      const expiresAtMs = Math.max(wallTimeMs(clock), LONG_AGO_MS) + AUTHORITY_LIFETIME_MS;
      const commonName = `skep cluster ${randomBytes(6).toString('hex')}`;
      const { makeAuthority } = await loadSigning();
      const made = await makeAuthority({ commonName, validFromMs: LONG_AGO_MS, expiresAtMs });
      return Buffer.from(JSON.stringify({ version: FORMAT_VERSION, ...made }));
    });
    const { version, cert, key } = JSON.parse(Buffer.from(bytes).toString()) as Certified & { version: number };
    if (version > FORMAT_VERSION) {
      throw new Error(`the cluster's CA was stored by a newer skep (format ${version}): upgrade skep`);
    }
    return new Authority({ cert, key }, clock, lifetimeMs);
  }

  get pem(): string {
    return this.own.cert;
  }

  /** When a certificate that is made now expires. Certificates count in whole seconds. */
  expiryAfter(lifetimeMs = this.lifetimeMs): number {
    return Math.ceil((wallTimeMs(this.clock) + lifetimeMs) / 1000) * 1000;
  }

  /** A clock that is behind must not cut a successor's life short, since its holder would be locked out for good. */
  expiryOfSuccessor(replaced: X509Certificate | undefined): number {
    const isInDoubt = replaced && isFromTheFuture(replaced, wallTimeMs(this.clock));
    return Math.max(this.expiryAfter(), isInDoubt ? expiryOf(replaced) : 0);
  }

  /** With `serves`, its holder can also be a server under those names. */
  async certifyClient(grant: Grant, publicKey: string, expiresAtMs: number, serves?: string[]): Promise<string> {
    const { certify } = await loadSigning();
    const validFromMs = wallTimeMs(this.clock) - BACKDATING_MS;
    // A rep demands 127.0.0.1. Without any DNS name, a client would take the common name for one.
    const hosts = serves && [...new Set([...serves, 'localhost', '127.0.0.1'])];
    const subject = { commonName: grant.name, uri: grantUri(grant), hosts, validFromMs, expiresAtMs };
    return certify(this.own, publicKey, subject);
  }

  /** For the server as a client of other programs. It names no role, so it opens nothing in the cluster itself. */
  async certifyCaller(publicKey: string): Promise<string> {
    const { certify } = await loadSigning();
    const times = { validFromMs: wallTimeMs(this.clock) - BACKDATING_MS, expiresAtMs: this.expiryAfter() };
    return certify(this.own, publicKey, { commonName: SERVER_NAME, uri: 'skep:v1/server', ...times });
  }

  /** The CA follows the certificate, which is where a joining cell finds it. */
  async certifyServer(hosts: readonly string[], keyType: 'ec' | 'rsa'): Promise<Certified> {
    const [{ publicKey, privateKey }, { certify }] = await Promise.all([newKeyPair(keyType), loadSigning()]);
    const cert = await certify(this.own, publicKey, {
      commonName: SERVER_NAME,
      hosts: [SERVER_NAME, ...hosts],
      validFromMs: Math.min(LONG_AGO_MS, wallTimeMs(this.clock) - BACKDATING_MS),
      expiresAtMs: this.expiryAfter(),
    });
    return { cert: cert + this.pem, key: privateKey };
  }
}
