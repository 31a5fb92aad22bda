import { X509Certificate } from 'node:crypto';
import type { Target } from '../../client/target.js';
import { expiryOf } from '../../platform/certificates/inspect.js';

/** When these credentials stop working. A token has no such time. */
export function expiryTimeOf({ tls }: Target): string | undefined {
  return tls?.cert ? new Date(expiryOf(new X509Certificate(tls.cert))).toISOString() : undefined;
}
