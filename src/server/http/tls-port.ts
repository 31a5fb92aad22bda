import { constants } from 'node:crypto';
import https from 'node:https';
import { createSecureContext, type SecureContext, type SecureContextOptions } from 'node:tls';
import type { Certified } from '../../platform/certificates/keys.js';

export const HANDSHAKE_LIMIT_MS = 30_000;

/** All in PEM. */
export interface PortCertificates {
  readonly clientCas: readonly string[];
  /** One for each kind of key. */
  readonly usual: readonly Certified[];
  /** For clients that ask for this name. */
  readonly named: Certified & { readonly serverName: string };
}

export interface TlsPort {
  readonly server: https.Server;
  /** For the connections to come. */
  use(certificates: PortCertificates): void;
}

export function contextOptions(clientCas: readonly string[], own: readonly Certified[]): SecureContextOptions {
  return {
    ca: [...clientCas],
    cert: own.map(({ cert }) => cert),
    key: own.map(({ key }) => key),
    // A connection is identified once, so its certificate must not change.
    secureOptions: constants.SSL_OP_NO_RENEGOTIATION,
  };
}

export function createTlsPort(first: PortCertificates, options: https.ServerOptions): TlsPort {
  let named: { serverName: string; context: SecureContext };
  // A certificate is asked of everyone and required by each route, since ping and health need none.
  const server = https.createServer({
    ...options,
    // Or Node would read its public CAs, which takes a tenth of the server's start.
    ca: [],
    requestCert: true,
    rejectUnauthorized: false,
    handshakeTimeout: HANDSHAKE_LIMIT_MS,
    SNICallback: (name, choose) => choose(null, name === named.serverName ? named.context : undefined),
  });
  function use({ clientCas, usual, named: { serverName, ...own } }: PortCertificates): void {
    server.setSecureContext(contextOptions(clientCas, usual));
    named = { serverName, context: createSecureContext(contextOptions(clientCas, [own])) };
  }
  use(first);
  return { server, use };
}
