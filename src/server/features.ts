// Everything that a server does on top of its engine and its port.
import type { Clock } from '../platform/clock.js';
import type { Logger } from '../platform/logger.js';
import type { Store } from '../store/store.js';
import { AlertDelivery } from './alerts/delivery.js';
import { appointLookouts } from './alerts/lookouts.js';
import { ImageLookUps } from './apps/image-look-ups.js';
import { appRoutes } from './apps/routes.js';
import { backupRoutes } from './backups/routes.js';
import { bbsRoutes } from './bbs/routes.js';
import { buildRoutes } from './builds/routes.js';
import { Callbacks, type ClientTls } from './callbacks.js';
import { CellLinks } from './cells/cell-links.js';
import { cellLinkRoute } from './cells/link-route.js';
import { Liveness } from './cells/liveness.js';
import { NetworkLinks } from './cells/network-links.js';
import { cellRoutes } from './cells/routes.js';
import { CertificateOrders } from './certificates/orders.js';
import type { ControllerOptions } from './controllers.js';
import { Convergence } from './convergence.js';
import type { Engine } from './engine/engine.js';
import { execRoute } from './exec/route.js';
import { tunnelRoute } from './exec/tunnel-route.js';
import type { Route, UpgradeRoute } from './http/route.js';
import { Members } from './members.js';
import { nodeRoutes } from './nodes/routes.js';
import { overviewRoutes } from './overview/routes.js';
import type { ServerParts } from './parts.js';
import { problemRoutes } from './problems/routes.js';
import type { PluginOptions } from './resources/plugin-options.js';
import { serveResources } from './resources/routes.js';
import { Routers } from './routers/routers.js';
import { settingRoutes } from './settings/routes.js';
import { ServerDisk } from './storage/disk.js';
import { storageRoutes } from './storage/routes.js';
import { timelineRoutes } from './timeline/routes.js';
import { uiRoutes } from './ui/routes.js';
import { usageRoutes } from './usage/routes.js';
import { volumeRoutes } from './volumes/routes.js';
import { VolumeTransfers } from './volumes/transfers.js';

export interface FeatureOptions extends ControllerOptions {
  /** The server closes it when it stops, or fails to start. */
  readonly store: Store;
  /** Its disk is watched. It holds the store, unless servers share that. */
  readonly dataFolder?: string;
  readonly lostAfterMs: number;
  /** What completion callbacks trust and present. */
  readonly callbackTls?: ClientTls;
  /** Without it, apps can have no resources. */
  readonly plugins?: PluginOptions;
  /** Takes work to do when the server is told to stop, while it can still commit. */
  readonly beforeStop?: (work: () => Promise<unknown>) => void;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface Features {
  readonly routes: readonly Route[];
  readonly upgrades: readonly UpgradeRoute[];
}

export function assembleFeatures(engine: Engine, options: FeatureOptions): Features {
  const { store, clock, logger, lostAfterMs } = options;
  const base = { engine, store, blobs: store.blobs, clock, logger };
  // Listeners hear of a commit in the order in which they were made, and cells get their orders last.
  const routers = new Routers(base);
  const network = new NetworkLinks(base);
  const cells = new CellLinks({ ...base, routers, network, liveness: new Liveness({ ...base, lostAfterMs }) });
  const members = new Members(engine);
  const disk = new ServerDisk({ engine, clock, folder: options.dataFolder, holdsStore: !store.election });
  const parts: ServerParts = { ...base, cells, disk };
  const convergence = new Convergence({ ...parts, durations: options.timings?.convergence });
  if (options.convergence) convergence.runPeriodically();
  new ImageLookUps(parts);
  new VolumeTransfers(parts);
  new Callbacks({ engine, logger, tls: options.callbackTls });
  new AlertDelivery(parts);
  appointLookouts(parts);

  return {
    routes: [
      ...bbsRoutes(engine, convergence),
      ...cellRoutes(parts),
      ...appRoutes(parts),
      ...buildRoutes(parts, options.dataFolder),
      ...serveResources(parts, options.plugins, options.beforeStop),
      ...nodeRoutes(parts),
      ...usageRoutes(parts, routers.traffic),
      ...settingRoutes(parts),
      ...storageRoutes(parts),
      ...volumeRoutes(parts),
      ...backupRoutes(parts),
      ...timelineRoutes(parts),
      ...overviewRoutes(parts),
      ...problemRoutes(parts),
      ...uiRoutes(),
      ...routers.routes,
      members.route,
      new CertificateOrders({ ...base, routers }).route,
    ],
    upgrades: [
      execRoute(parts),
      tunnelRoute(parts),
      ...[cellLinkRoute(parts), ...routers.upgrades].map((link) => members.noting(link)),
    ],
  };
}
