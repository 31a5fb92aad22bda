import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { CertificateFacts } from '../../core/routing/certificate-facts.js';
import { expiryOf } from '../../platform/certificates/inspect.js';
import type { Certified } from '../../platform/certificates/keys.js';

const LEAST_RSA_BITS = 2048;

/** Clients look at the common name only if there is no other. */
function namesOf({ subjectAltName = '', subject = '' }: X509Certificate): string[] {
  const names = [...subjectAltName.matchAll(/(?:^|, )DNS:([\w.*-]+)/g)];
  return (names.length > 0 ? names : [...subject.matchAll(/^CN=(.*)/gm)]).map(([, name]) => name!.toLowerCase());
}

export function factsOf({ cert, key }: Certified): CertificateFacts {
  if (/-----END [A-Z ]+-----[ \t]*-----BEGIN/.test(cert))
    return { fault: 'holds PEM blocks that are joined without a line break; each "-----BEGIN" must start a line' };
  try {
    const certificate = new X509Certificate(cert);
    if (!certificate.checkPrivateKey(createPrivateKey(key)))
      return { fault: 'holds a key that is not that of its first certificate' };
    const bits = certificate.publicKey.asymmetricKeyDetails?.modulusLength ?? LEAST_RSA_BITS;
    if (bits < LEAST_RSA_BITS) return { fault: `holds a key of ${bits} bits, and clients ask for ${LEAST_RSA_BITS}` };
    // As a router would, which reads the rest of the chain too.
    createSecureContext({ cert, key });
    const [startsAt, endsAt] = [new Date(certificate.validFrom), new Date(expiryOf(certificate))];
    return { startsAt: startsAt.toISOString(), endsAt: endsAt.toISOString(), names: namesOf(certificate) };
  } catch {
    return { fault: 'holds a certificate or a key that is damaged' };
  }
}
