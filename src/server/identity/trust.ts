import { SERVER_NAME } from '../../api/identity-names.js';
import type { Address } from '../../platform/addresses.js';
import type { Certified } from '../../platform/certificates/keys.js';
import { keepRenewed, type Renewal } from '../../platform/certificates/renewal.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import type { Store } from '../../store/store.js';
import type { Engine } from '../engine/engine.js';
import type { HttpListener } from '../http/listener.js';
import type { PortCertificates } from '../http/tls-port.js';
import { Authority } from './authority.js';
import { Connections } from './connections.js';
import { type AdminFile, LocalAdmin } from './local-admin.js';
import type { Issuer } from './routes.js';
import { cachedCertificates, makeCertificates, serverRenewalTimeOf } from './server-certificates.js';

export interface TrustOptions {
  /** The names and addresses in the server's certificate. */
  readonly hosts: readonly string[];
  readonly certificateLifetimeMs: number;
  readonly cacheFile: string;
  /** In PEM. A client certificate from it is an admin. */
  readonly outsideCa?: string;
  /** Shown to every client but skep's own. */
  readonly outsideCertificate?: Certified;
  /** Both are given the address that the server got. */
  urlsOf(address: Address): string[];
  adminFileOf(address: Address): AdminFile;
}

/** A server's TLS and identities, from the cluster's own CA. */
export interface Trust extends Issuer {
  readonly authenticate: Connections['authenticate'];
  certificates(): PortCertificates;
  /** Writes `admin.json`, and keeps that and the port's certificates renewed until the signal aborts. */
  maintain(signal: AbortSignal): Promise<void>;
}

export interface TrustParts {
  readonly engine: Engine;
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Not asked before the port is open. */
  listener(): HttpListener;
}

export async function establishTrust(options: TrustOptions, parts: TrustParts): Promise<Trust> {
  const { engine, store, clock, logger } = parts;
  const { outsideCa, outsideCertificate } = options;
  const authority = await Authority.open(store, clock, options.certificateLifetimeMs);
  const making = { ...options, authority, logger };
  let own = cachedCertificates(making, wallTimeMs(clock)) ?? (await makeCertificates(making));

  const certificates = (): PortCertificates => ({
    clientCas: outsideCa ? [authority.pem, outsideCa] : [authority.pem],
    usual: outsideCertificate ? [outsideCertificate] : [own.ec, own.rsa],
    named: { serverName: SERVER_NAME, ...own.ec },
  });

  const portRenewal: Renewal = {
    dueAtMs: () => serverRenewalTimeOf(own.ec, authority),
    async renew() {
      own = await makeCertificates(making);
      parts.listener().useCertificates(certificates());
    },
    failed: (error) => logger.error({ cause: messageOf(error) }, "cannot renew the server's certificate"),
  };

  const connections = new Connections({ engine, clock, ca: authority.certificate, trustsOutsideCa: !!outsideCa });
  return {
    authority,
    outsideCa,
    authenticate: connections.authenticate,
    certificates,
    urls: () => options.urlsOf(parts.listener().address),
    async maintain(signal) {
      const admin = new LocalAdmin({ ...parts, authority, file: options.adminFileOf(parts.listener().address) });
      await admin.start();
      for (const renewal of [portRenewal, admin]) void keepRenewed(renewal, clock, signal);
    },
  };
}
