import { type CertificateFacts, certificateFacts, SERVER_CERTIFICATE } from '../../routing/certificate-facts.js';
import { DAY_NS, formatTime, isoTime, nsOf } from '../../time.js';
import { type Finding, type Look, tableCheck } from '../check.js';

const NOTICE_NS = 14n * DAY_NS;

type Trouble = Pick<Finding, 'type' | 'severity' | 'message' | 'since' | 'cause'>;

/** `holder` is where the certificate is kept, such as "The secret tls". */
export function certificateTrouble(facts: CertificateFacts, holder: string, look: Look): Trouble | undefined {
  if ('fault' in facts) {
    const message = 'has a certificate that cannot be used';
    return { type: 'certificate-invalid', severity: 'critical', message, cause: `${holder} ${facts.fault}.` };
  }
  const endNs = nsOf(facts.endsAt);
  look.againAt(endNs - NOTICE_NS);
  look.againAt(endNs);
  if (look.nowNs < endNs - NOTICE_NS) return undefined;
  const cause = `${holder} holds a certificate that is valid until ${formatTime(facts.endsAt)}.`;
  if (look.nowNs < endNs) {
    return { type: 'certificate-expiring', severity: 'warning', message: 'has a certificate that expires soon', cause };
  }
  const message = 'has a certificate that has expired';
  return { type: 'certificate-expired', severity: 'critical', message, since: isoTime(endNs), cause };
}

export const serverCertificateCheck = tableCheck(certificateFacts, (_state, key, facts, look) => {
  const trouble = key === SERVER_CERTIFICATE && certificateTrouble(facts, 'Its --cert-file', look);
  return trouble ? [{ ...trouble, subject: 'the server', remedy: 'Replace the file, and restart the server.' }] : [];
});
