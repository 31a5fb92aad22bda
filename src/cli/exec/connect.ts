import type { WebSocket } from 'ws';
import { EXEC_PATH } from '../../api/exec.js';
import { ApiError, unreachable } from '../../client/api-client.js';
import { Failover, Miss, missOfStatus } from '../../client/failover.js';
import { connectionFault } from '../../client/identity/connection-fault.js';
import type { Target } from '../../client/target.js';
import { openWebSocket } from '../../client/web-socket.js';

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
  try {
    return await openWebSocket(url, path, target, { handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
  } catch (error) {
    if (error instanceof ApiError) throw missOfStatus(error.status, error.message) ?? error;
    throw new Miss(connectionFault(url, error, target), false, error);
  }
}
