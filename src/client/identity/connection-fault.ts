import { causeOf, codeOf } from '../../platform/errors.js';
import type { Target } from '../target.js';

const UNKNOWN_CA = /^(UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|SELF_SIGNED|DEPTH_ZERO|CERT_SIGNATURE_FAILURE)/;

export function isAnswerWithoutTls(error: unknown): boolean {
  return /wrong version number|packet length too long/.test(causeOf(error));
}

/** Why a connection failed, in plain words where TLS is the likely reason. */
export function connectionFault(url: string, error: unknown, { tls }: Target): string {
  const code = codeOf(error) ?? '';
  if (isAnswerWithoutTls(error)) return 'it does not speak TLS: try http://';
  if (UNKNOWN_CA.test(code)) {
    return tls?.ca
      ? 'it is not of the cluster that these credentials are for'
      : "its CA is unknown here: give --credentials, such as the server's admin.json";
  }
  const mayBeTls = code === 'ECONNRESET' && url.startsWith('http:');
  return causeOf(error) + (mayBeTls ? '; if it speaks TLS, give --credentials' : '');
}
