import { createHash, createPrivateKey, X509Certificate } from 'node:crypto';
import type { Certified } from './keys.js';

/** A client's certificate is valid from this long before it was made. Its holder tells its age by that. */
export const BACKDATING_MS = 60 * 60_000;

export function fingerprintOf(der: Uint8Array): string {
  return createHash('sha256').update(der).digest('base64url');
}

export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

/** True if the clock was ahead when the certificate was made, or is behind now. */
export function isFromTheFuture(certificate: X509Certificate, nowMs: number): boolean {
  return Date.parse(certificate.validFrom) > nowMs;
}

/** A third of the way through its lifetime, so that a machine can be off for the other two thirds. */
export function renewalTimeOf(pem: string): number {
  const certificate = new X509Certificate(pem);
  const madeAtMs = Date.parse(certificate.validFrom) + BACKDATING_MS;
  return madeAtMs + (expiryOf(certificate) - madeAtMs) / 3;
}

/** The certificate, if both parts parse and belong together, and this CA signed it. */
export function verifiedCertificate(
  { cert, key }: Partial<Certified>,
  ca: string | undefined,
): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(cert!);
    const isSigned = certificate.verify(new X509Certificate(ca!).publicKey);
    return isSigned && certificate.checkPrivateKey(createPrivateKey(key!)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}
