import { type Link, type LinkHandlers, linkOver, MAX_FRAME_BYTES } from '../../platform/link/link.js';
import type { Clock } from '../../platform/clock.js';
import type { Engine } from '../engine/engine.js';
import type { Identity, UpgradeRoute } from './route.js';
import { webSocketRoute } from './web-socket-route.js';

/** The server waits longer than the cell or router does, so that a busy one keeps its link. */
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
  return webSocketRoute(engine, { ...where, scope: 'cluster', maxPayload: MAX_FRAME_BYTES }, (socket, identity) =>
    taker.accept(identity, (handlers) => linkOver(socket, handlers, { clock, silentHeartbeats: SILENT_HEARTBEATS })),
  );
}
