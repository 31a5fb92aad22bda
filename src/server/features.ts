// Everything that a server does on top of its engine and its port.
import { LETS_ENCRYPT } from '../api/certificates.js';
import { AlertController } from '../core/alerts/controller.js';
import { ArtifactController } from '../core/apps/artifacts.js';
import { BuildController } from '../core/apps/builds/controller.js';
import { CertificateController } from '../core/apps/certificate-controller.js';
import { RunController } from '../core/apps/jobs/run-controller.js';
import { ScheduleController } from '../core/apps/jobs/schedule-controller.js';
import { AddressController } from '../core/apps/rollout/address-controller.js';
import { RolloutController } from '../core/apps/rollout/controller.js';
import { BackupController } from '../core/apps/volumes/backups/controller.js';
import { VolumeOrderController } from '../core/apps/volumes/cell-orders.js';
import { VolumeOperationController } from '../core/apps/volumes/controller.js';
import { VolumeDrainController } from '../core/apps/volumes/drains.js';
import type { MakeController } from '../core/controller.js';
import { ConvergenceController } from '../core/convergence/controller.js';
import { NetworkController } from '../core/network/controller.js';
import { MarkController } from '../core/hold/marks.js';
import { RebalanceController } from '../core/moves/rebalancing.js';
import { EvictionController } from '../core/moves/eviction.js';
import { PlacementController } from '../core/placement/controller.js';
import { ProblemController } from '../core/problems/controller.js';
import { ReachController } from '../core/problems/reach-controller.js';
import { TimelineController } from '../core/timeline/controller.js';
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
import { Convergence } from './convergence.js';
import type { Engine } from './engine/engine.js';
import { execRoute } from './exec/route.js';
import { tunnelRoute } from './exec/tunnel-route.js';
import type { Route, UpgradeRoute } from './http/route.js';
import { Members } from './members.js';
import type { Timings } from './metrics/timings.js';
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

export interface FeatureOptions {
  /** The server closes it when it stops, or fails to start. */
  readonly store: Store;
  /** Its disk is watched. It holds the store, unless servers share that. */
  readonly dataFolder?: string;
  readonly placement: boolean;
  readonly convergence: boolean;
  readonly lostAfterMs: number;
  /** The local CA signs for every route, as on a laptop. */
  readonly signsLocally?: boolean;
  /** What completion callbacks trust and present. */
  readonly callbackTls?: ClientTls;
  /** Without it, apps can have no resources. */
  readonly plugins?: PluginOptions;
  /** Takes work to do when the server is told to stop, while it can still commit. */
  readonly beforeStop?: (work: () => Promise<unknown>) => void;
  readonly timings?: Timings;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface Features {
  readonly routes: readonly Route[];
  readonly upgrades: readonly UpgradeRoute[];
}

export function controllersFor(
  {
    placement,
    convergence,
    signsLocally = false,
    timings,
  }: Pick<FeatureOptions, 'placement' | 'convergence' | 'signsLocally' | 'timings'>,
  forDiego: readonly MakeController[] = [],
): MakeController[] {
  // Tests set this, so that none can reach a public CA.
  const defaultDirectory = process.env.SKEP_DEFAULT_ACME_DIRECTORY ?? LETS_ENCRYPT;
  const controllers: MakeController[] = [
    (state) => new ReachController(state),
    (state) => new RolloutController(state),
    (state) => new NetworkController(state),
    (state) => new AddressController(state),
    (state) => new RunController(state),
    (state) => new BuildController(state),
    (state) => new ScheduleController(state),
    (state) => new ArtifactController(state),
    (state) => new VolumeDrainController(state),
    (state) => new BackupController(state),
    () => new VolumeOperationController(),
    () => new VolumeOrderController(),
    (state) => new CertificateController(state, { signsLocally, defaultDirectory }),
  ];
  const place: MakeController = (state, context) => new PlacementController(state, context);
  if (convergence) controllers.push((state) => new ConvergenceController(state));
  controllers.push(...forDiego);
  if (placement)
    controllers.push(
      (state) => new EvictionController(state),
      () => new RebalanceController(),
      timings?.ofPlacement(place) ?? place,
    );
  // Last, so that they have seen all that goes into a commit.
  controllers.push(
    (state) => new ProblemController(state),
    (state) => new AlertController(state),
    (state) => new TimelineController(state),
    () => new MarkController(),
  );
  return controllers;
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
