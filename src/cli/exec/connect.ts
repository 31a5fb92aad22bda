import { once } from 'node:events';
import { WebSocket } from 'ws';
import { EXEC_PATH } from '../../api/exec.js';
import { ApiError, refusalIn, unreachable } from '../../client/api-client.js';
import { Failover, Miss, missOfStatus } from '../../client/failover.js';
import { connectionFault } from '../../client/identity/connection-fault.js';
import { authorizationOf, type Target } from '../../client/target.js';

const HANDSHAKE_TIMEOUT_MS = 10_000;

/** To whichever of the target's servers is active. */
export function connect(target: Target, path = EXEC_PATH): Promise<WebSocket> {
  return new Failover(target.urls).call({
    repeatable: true,
    send: ({ url }) => open(url, path, target),
    failure: unreachable,
  });
}

async function open(url: string, path: string, target: Target): Promise<WebSocket> {
  const options = { ...target.tls, headers: authorizationOf(target), handshakeTimeout: HANDSHAKE_TIMEOUT_MS };
  const socket = new WebSocket(new URL(path, url), { ...options, perMessageDeflate: false });
  socket.on('unexpected-response', (_, response) => {
    void refusalIn(response, url).then((refusal) => socket.emit('error', refusal));
  });
  try {
    await once(socket, 'open');
    return socket;
  } catch (error) {
    socket.on('error', () => {}).terminate();
    if (error instanceof ApiError) throw missOfStatus(error.status, error.message) ?? error;
    throw new Miss(connectionFault(url, error, target), false, error);
  }
}
