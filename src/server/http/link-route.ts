import { WebSocketServer } from 'ws';
import { type Link, type LinkHandlers, linkOver, MAX_FRAME_BYTES } from '../../platform/link/link.js';
import type { Clock } from '../../platform/clock.js';
import type { Engine } from '../engine/engine.js';
import type { Identity, UpgradeRoute } from './route.js';

/** More than the dialling end waits, since one that is busy is better served by a link that stays. */
const SILENT_HEARTBEATS = 8;

interface LinkTaker<Outgoing> {
  /** Takes on a link, which `open` makes around the given handlers. */
  accept(identity: Identity, open: (handlers: LinkHandlers) => Link<Outgoing>): void;
}

/** Where cells or routers dial in. */
export function linkRoute<Outgoing>(
  where: Pick<UpgradeRoute, 'path' | 'roles'>,
  taker: LinkTaker<Outgoing>,
  { engine, clock }: { engine: Engine; clock: Clock },
): UpgradeRoute {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_FRAME_BYTES });
  return {
    ...where,
    scope: 'cluster',
    upgrade(request, socket, head, identity) {
      engine.assertServing();
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        taker.accept(identity, (handlers) =>
          linkOver(webSocket, handlers, { clock, silentHeartbeats: SILENT_HEARTBEATS }),
        );
      });
    },
  };
}
