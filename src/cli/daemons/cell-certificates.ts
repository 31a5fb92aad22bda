// From a cell's flags to the certificates that it uses for raw work.
import { X509Certificate } from 'node:crypto';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import type { InstanceAuthority } from '../../cell/identity/instance-identities.js';
import { signingAlgorithmOf } from '../../platform/certificates/keys.js';
import { UsageError } from '../usage-error.js';
import type { CellFlags } from './cell-flags.js';
import { certificatesIn, readCertificates, readPair } from './pem-files.js';

const DEFAULT_LIFETIME_MS = 24 * 60 * 60_000;
/** Certificates count in whole seconds, and are renewed halfway. */
const LEAST_LIFETIME_MS = 4000;

export function transferTlsOf(flags: CellFlags): SecureContext | undefined {
  const own = readPair(flags.transferCertFile, flags.transferKeyFile, '--transfer-cert-file and --transfer-key-file');
  const ca = flags.transferCaFile ? [...rootCertificates, readCertificates(flags.transferCaFile)] : undefined;
  return own || ca ? createSecureContext({ ...own, ca }) : undefined;
}

export function instanceAuthorityOf(flags: CellFlags): InstanceAuthority | undefined {
  const { instanceCaFile: file, instanceCaKeyFile: keyFile, instanceCertLifetime: lifetimeMs } = flags;
  const own = readPair(file, keyFile, '--instance-ca-file and --instance-ca-key-file');
  if (!own && lifetimeMs) throw new UsageError('--instance-cert-lifetime needs --instance-ca-file');
  if (!own) return undefined;
  if (lifetimeMs && lifetimeMs < LEAST_LIFETIME_MS) throw new UsageError('--instance-cert-lifetime is at least 4s');
  if (!new X509Certificate(own.cert).ca) throw new Error(`${file} is not the certificate of a CA, so it cannot sign`);
  if (!signingAlgorithmOf(own.key)) throw new Error(`${keyFile} must be an RSA key, or a P-256, P-384 or P-521 key`);
  return { cert: certificatesIn(own.cert), key: own.key, lifetimeMs: lifetimeMs ?? DEFAULT_LIFETIME_MS };
}
