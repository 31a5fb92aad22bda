import { once } from 'node:events';
import { type ClientOptions, WebSocket } from 'ws';
import { refusalIn } from './api-client.js';
import { authorizationOf, type Target } from './target.js';

/** Resolves once the socket is open. A refusal is an `ApiError` with the server's reason, such as revoked credentials. */
export async function openWebSocket(
  url: string,
  path: string,
  target: Target,
  { signal, ...options }: Pick<ClientOptions, 'handshakeTimeout' | 'maxPayload'> & { signal?: AbortSignal },
): Promise<WebSocket> {
  const headers = authorizationOf(target);
  const socket = new WebSocket(new URL(path, url), { ...target.tls, ...options, headers, perMessageDeflate: false });
  socket.on('unexpected-response', (_, response) => {
    void refusalIn(response, url).then((refusal) => socket.emit('error', refusal));
  });
  try {
    await once(socket, 'open', { signal });
    return socket;
  } catch (error) {
    socket.on('error', () => {}).terminate();
    throw error;
  }
}
