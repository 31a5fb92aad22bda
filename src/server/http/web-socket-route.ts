import { type WebSocket, WebSocketServer } from 'ws';
import type { Engine } from '../engine/engine.js';
import type { Identity, UpgradeRoute } from './route.js';

/** A path on which the active server takes WebSockets. `maxPayload` is the largest message, in bytes. */
export function webSocketRoute(
  engine: Engine,
  { maxPayload, ...route }: Omit<UpgradeRoute, 'upgrade'> & { maxPayload: number },
  serve: (socket: WebSocket, identity: Identity) => unknown,
): UpgradeRoute {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload });
  return {
    ...route,
    upgrade(request, socket, head, identity) {
      engine.assertServing();
      sockets.handleUpgrade(request, socket, head, (webSocket) => void serve(webSocket, identity));
    },
  };
}
