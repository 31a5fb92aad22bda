import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect, type DetailedPeerCertificate } from 'node:tls';
import { SERVER_NAME } from '../../api/identity-names.js';
import { withoutBrackets } from '../../platform/addresses.js';
import { fingerprintOf } from '../../platform/certificates/inspect.js';

const HANDSHAKE_LIMIT_MS = 5000;

/**
 * The CA with this fingerprint, in PEM, if the server shows it. Anyone can show a CA, so nothing is sent on this
 * connection: the next one checks that the server's certificate really comes from it.
 */
export async function findPinnedCa(url: string, fingerprint: string, signal: AbortSignal): Promise<string | undefined> {
  const { hostname, port } = new URL(url);
  const address = { host: withoutBrackets(hostname), port: Number(port || 443) };
  const socket = connect({ ...address, servername: SERVER_NAME, rejectUnauthorized: false });
  socket.setTimeout(HANDSHAKE_LIMIT_MS, () => socket.destroy(new Error('no answer in 5 s')));
  try {
    await once(socket, 'secureConnect', { signal });
    const issuer = (socket.getPeerCertificate(true) as Partial<DetailedPeerCertificate>).issuerCertificate;
    return issuer && fingerprintOf(issuer.raw) === fingerprint ? new X509Certificate(issuer.raw).toString() : undefined;
  } finally {
    socket.on('error', () => {}).destroy();
  }
}
