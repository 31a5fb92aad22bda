import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expiryOf, verifiedCertificate } from '../../platform/certificates/inspect.js';
import type { Certified } from '../../platform/certificates/keys.js';
import { causeOf } from '../../platform/errors.js';
import { replaceFileDurably } from '../../platform/files.js';
import type { Logger } from '../../platform/logger.js';
import type { Authority } from './authority.js';

const FORMAT_VERSION = 1;

/** EC makes for quick handshakes, but Diego's clients offer only RSA cipher suites under TLS 1.2. */
export interface ServerCertificates {
  readonly ec: Certified;
  readonly rsa: Certified;
}

interface Cache extends ServerCertificates {
  readonly version: number;
  readonly hosts: readonly string[];
  /** Absent where the certificates start at the time of their making, which may have been wrong. */
  readonly lifetimeMs?: number;
}

export interface ServerCertificateParts {
  readonly authority: Authority;
  readonly hosts: readonly string[];
  /** Where they are kept between starts, to make those quick. Whatever is wrong with it, they are made anew. */
  readonly cacheFile: string;
  readonly logger: Logger;
}

/** It is renewed after a third of its life. That is counted back from its expiry, since its start date is backdated. */
export function serverRenewalTimeOf({ cert }: Certified, { lifetimeMs }: Authority): number {
  return expiryOf(new X509Certificate(cert)) - (2 / 3) * lifetimeMs;
}

export function cachedCertificates(parts: ServerCertificateParts, nowMs: number): ServerCertificates | undefined {
  const { authority } = parts;
  try {
    const { version, hosts, lifetimeMs, ec, rsa } = JSON.parse(readFileSync(parts.cacheFile, 'utf8')) as Cache;
    const isFresh = (own: Certified): boolean =>
      !!verifiedCertificate(own, authority.pem) && serverRenewalTimeOf(own, authority) > nowMs;
    const fits =
      version === FORMAT_VERSION && hosts.join() === parts.hosts.join() && lifetimeMs === authority.lifetimeMs;
    return fits && isFresh(ec) && isFresh(rsa) ? { ec, rsa } : undefined;
  } catch {
    return undefined;
  }
}

export async function makeCertificates(parts: ServerCertificateParts): Promise<ServerCertificates> {
  const { authority, hosts, cacheFile, logger } = parts;
  const [ec, rsa] = await Promise.all([authority.certifyServer(hosts, 'ec'), authority.certifyServer(hosts, 'rsa')]);
  try {
    const cache: Cache = { version: FORMAT_VERSION, hosts, lifetimeMs: authority.lifetimeMs, ec, rsa };
    replaceFileDurably(cacheFile, JSON.stringify(cache));
  } catch (error) {
    logger.warn({ file: cacheFile, cause: causeOf(error) }, "cannot save the server's certificates");
  }
  return { ec, rsa };
}
