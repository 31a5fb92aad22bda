import { Socket } from 'node:net';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { messageOf } from '../platform/errors.js';
import type { ProxyOptions } from './proxy-parts.js';
import type { Certificate } from './table/table.js';

const ALPNProtocols = ['h2', 'http/1.1'];
/** No client is asked for a certificate, and Node is slow to read its public CAs. */
const NO_CAS = { ca: [] };

/** Gives the function that puts TLS on a connection, with the certificate of the host that the client names. */
export function tlsTerminator({ table, logger }: ProxyOptions): (socket: Socket) => Socket {
  const contexts = new WeakMap<Certificate, SecureContext | undefined>();
  const secureContext = createSecureContext(NO_CAS);

  function load({ key, pem }: Certificate): SecureContext | undefined {
    try {
      const context = createSecureContext({ ...NO_CAS, cert: pem, key: pem });
      // A client that is asked for another key share says hello again, to this context, which would offer no HTTP/2.
      // Node teaches a context that only by way of a socket.
      new TLSSocket(new Socket(), { isServer: true, secureContext: context, ALPNProtocols }).destroy();
      return context;
    } catch (error) {
      logger.error({ secret: key, cause: messageOf(error) }, 'this secret is not a certificate with its key');
      return undefined;
    }
  }

  function SNICallback(host: string, done: (error: null, context?: SecureContext) => void): void {
    const certificate = table()?.certificateFor(host.toLowerCase().replace(/\.$/, ''));
    if (certificate && !contexts.has(certificate)) contexts.set(certificate, load(certificate));
    // Without a certificate the handshake ends in an alert.
    done(null, certificate && contexts.get(certificate));
  }

  return (socket) => new TLSSocket(socket, { isServer: true, secureContext, SNICallback, ALPNProtocols });
}
