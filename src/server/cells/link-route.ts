import { WebSocketServer } from 'ws';
import { CELL_LINK_PATH } from '../../api/link.js';
import type { Clock } from '../../platform/clock.js';
import { linkOver, MAX_FRAME_BYTES } from '../../platform/link/link.js';
import type { Engine } from '../engine/engine.js';
import type { UpgradeRoute } from '../http/route.js';
import type { CellLinks } from './cell-links.js';

/** More than a cell waits, since a cell that is busy is better served by a link that stays. */
const SILENT_HEARTBEATS = 8;

export function cellLinkRoute({
  engine,
  cells,
  clock,
}: {
  engine: Engine;
  cells: CellLinks;
  clock: Clock;
}): UpgradeRoute {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_FRAME_BYTES });
  return {
    path: CELL_LINK_PATH,
    roles: ['cell'],
    upgrade(request, socket, head, identity) {
      engine.assertServing();
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        cells.accept(identity, (handlers) =>
          linkOver(webSocket, handlers, { clock, silentHeartbeats: SILENT_HEARTBEATS }),
        );
      });
    },
  };
}
