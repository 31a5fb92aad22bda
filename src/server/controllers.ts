// The server's controllers, in the order in which they see each commit.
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
import type { Timings } from './metrics/timings.js';

export interface ControllerOptions {
  readonly placement: boolean;
  readonly convergence: boolean;
  /** The local CA signs for every route, as on a laptop. */
  readonly signsLocally?: boolean;
  readonly timings?: Timings;
}

export function controllersFor(
  { placement, convergence, signsLocally = false, timings }: ControllerOptions,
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
