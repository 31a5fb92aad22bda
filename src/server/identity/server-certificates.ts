import { readFileSync } from 'node:fs';
import { verifiedCertificate, renewalTimeOf } from '../../platform/certificates/inspect.js';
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

export interface ServerCertificateParts {
  readonly authority: Authority;
  readonly hosts: readonly string[];
  /** Where they are kept between starts, to make those quick. Whatever is wrong with it, they are made anew. */
  readonly cacheFile: string;
  readonly logger: Logger;
}

export function cachedCertificates(parts: ServerCertificateParts, nowMs: number): ServerCertificates | undefined {
  try {
    const { version, hosts, ec, rsa } = JSON.parse(readFileSync(parts.cacheFile, 'utf8')) as ServerCertificates & {
      version: number;
      hosts: string[];
    };
    const isFresh = (own: Certified): boolean =>
      !!verifiedCertificate(own, parts.authority.pem) && renewalTimeOf(own.cert) > nowMs;
    const fits = version === FORMAT_VERSION && hosts.join() === parts.hosts.join();
    return fits && isFresh(ec) && isFresh(rsa) ? { ec, rsa } : undefined;
  } catch {
    return undefined;
  }
}

export async function makeCertificates(parts: ServerCertificateParts): Promise<ServerCertificates> {
  const { authority, hosts, cacheFile, logger } = parts;
  const [ec, rsa] = await Promise.all([authority.certifyServer(hosts, 'ec'), authority.certifyServer(hosts, 'rsa')]);
  try {
    replaceFileDurably(cacheFile, JSON.stringify({ version: FORMAT_VERSION, hosts, ec, rsa }));
  } catch (error) {
    logger.warn({ file: cacheFile, cause: causeOf(error) }, "cannot save the server's certificates");
  }
  return { ec, rsa };
}
