import { once } from 'node:events';
import { WebSocket } from 'ws';
import { EXEC_PATH } from '../../api/exec.js';
import { ApiError, refusalIn, UnreachableError } from '../../client/api-client.js';
import { connectionFault } from '../../client/identity/connection-fault.js';
import { authorizationOf, type Target } from '../../client/target.js';

const HANDSHAKE_TIMEOUT_MS = 10_000;

/** To whichever of the target's servers is active. */
export async function connect(target: Target): Promise<WebSocket> {
  const faults: string[] = [];
  for (const url of target.urls) {
    const options = { ...target.tls, headers: authorizationOf(target), handshakeTimeout: HANDSHAKE_TIMEOUT_MS };
    const socket = new WebSocket(new URL(EXEC_PATH, url), { ...options, perMessageDeflate: false });
    socket.on('unexpected-response', (_, response) => {
      void refusalIn(response, url).then((refusal) => socket.emit('error', refusal));
    });
    try {
      await once(socket, 'open');
      return socket;
    } catch (error) {
      socket.on('error', () => {}).terminate();
      if (error instanceof ApiError && error.status !== 503) throw error;
      faults.push(`${url} (${connectionFault(url, error, target)})`);
    }
  }
  throw new UnreachableError(`cannot reach the server at ${faults.join(' or ')}. Check that it runs, and --server.`);
}
