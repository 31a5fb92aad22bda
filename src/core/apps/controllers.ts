import type { MakeController } from '../controller.js';
import { ArtifactController } from './artifacts.js';
import { RolloutController } from './rollout-controller.js';
import { RunController } from './run-controller.js';
import { ScheduleController } from './schedule-controller.js';

export const appControllers: MakeController[] = [
  (state) => new RolloutController(state),
  (state) => new RunController(state),
  (state) => new ScheduleController(state),
  (state) => new ArtifactController(state),
];
