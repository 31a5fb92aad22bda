// The certificates and keys that flags name.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { Certified } from '../../platform/certificates/keys.js';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import { UsageError } from '../usage-error.js';

function readPem(path: string): string {
  try {
    return readTextFile(path);
  } catch (cause) {
    throw new Error(`cannot read ${path}: ${causeOf(cause)}`, { cause });
  }
}

/** They are handed to others, so a key that is kept in the same file stays behind. */
export function certificatesIn(pem: string): string {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).join('\n') + '\n';
}

export function readCertificates(path: string): string {
  const pem = readPem(path);
  try {
    new X509Certificate(pem);
  } catch (cause) {
    throw new Error(`${path} holds no certificate in PEM`, { cause });
  }
  return certificatesIn(pem);
}

/** `flags` names the two that give these files. */
export function readPair(
  certFile: string | undefined,
  keyFile: string | undefined,
  flags: string,
): Certified | undefined {
  if (!certFile && !keyFile) return undefined;
  if (!certFile || !keyFile) throw new UsageError(`${flags} go together`);
  const own = { cert: readPem(certFile), key: readPem(keyFile) };
  if (intactPair(own)) return own;
  throw new Error(`${certFile} and ${keyFile} are not a certificate and its key in PEM`);
}

function intactPair(own: Certified): boolean {
  try {
    createSecureContext(own);
    return new X509Certificate(own.cert).checkPrivateKey(createPrivateKey(own.key));
  } catch {
    return false;
  }
}
