import type { Socket } from 'node:net';
import { createServer } from 'node:tls';
import { contextOptions, HANDSHAKE_LIMIT_MS } from '../http/tls-port.js';
import type { Trust } from '../identity/trust.js';
import { type LocketParts, serveLocket } from './locket-calls.js';

/** What takes Locket's connections. It shows the main port's certificates, and knows callers as that does. */
export function locketAcceptor(trust: Trust | undefined, parts: LocketParts): (socket: Socket) => void {
  if (!trust) return (socket) => serveLocket(socket, () => ({ role: 'admin', name: 'admin' }), parts);
  // Each call refuses a bad certificate, which tells the caller more than a failed handshake would.
  const options = { ca: [], requestCert: true, rejectUnauthorized: false, handshakeTimeout: HANDSHAKE_LIMIT_MS };
  const server = createServer({ ...options, ALPNProtocols: ['h2'] }, (socket) => {
    socket.on('error', () => socket.destroy());
    if (socket.alpnProtocol === 'h2') serveLocket(socket, () => trust.authenticate({ socket }), parts);
    else socket.destroy();
  });
  server.on('tlsClientError', (_error, socket) => socket.destroy());
  let shown: string | undefined;
  return (socket) => {
    const { clientCas, usual } = trust.certificates();
    if (usual[0]!.cert !== shown) server.setSecureContext(contextOptions(clientCas, usual));
    shown = usual[0]!.cert;
    server.emit('connection', socket);
  };
}
