// `skep/model`. Whatever is exported here is kept working for good; docs/reference/model.md describes it.

export { copy, create, decode, encode, equals, type Message, type MessageInit, type MessageName } from './messages.js';
export { fromJSON, toJSON } from './json.js';
export { validate } from './validate.js';
export type { Era, EraOptions } from './era.js';

export type {
  Action,
  ActualLRP,
  ActualLRPGroup,
  ActualLRPInstanceKey,
  ActualLRPKey,
  ActualLRPNetInfo,
  CellPresence,
  DesiredLRP,
  DesiredLRPRunInfo,
  DesiredLRPSchedulingInfo,
  DesiredLRPUpdate,
  ModificationTag,
  RestartCalculator,
  Task,
  TaskDefinition,
} from './schemas.js';
export {
  ActualLRP_Presence,
  ActualLRPNetInfo_PreferredAddress,
  DesiredLRP_UpdateStrategy,
  Error_Type,
  ImageLayer_DigestAlgorithm,
  ImageLayer_MediaType,
  ImageLayer_Type,
  MetricTagValue_DynamicValue,
  Task_State,
} from './schemas.js';

export {
  type ActionType,
  attempt,
  codependent,
  download,
  emitProgress,
  parallel,
  type ProgressMessages,
  run,
  serial,
  timeout,
  unwrapAction,
  type UnwrappedAction,
  upload,
  wrapAction,
} from './actions.js';
export {
  ACTUAL_LRP_STATES,
  type ActualLrpState,
  allowsTransitionTo,
  cellIsMissing,
  claimedActualLrp,
  isEmptyInstanceKey,
  isEmptyNetInfo,
  nextTag,
  resolveGroup,
  RETIRE_ATTEMPTS,
  runningActualLrp,
  shouldRestartCrash,
  shouldRestartCrashImmediately,
  shouldStartUnclaimed,
  STALE_UNCLAIMED_NS,
  succeededBy,
  type Transition,
  unclaimedActualLrp,
} from './actual-lrps.js';
export { calculateConvergence, type ConvergenceChanges, type ConvergenceInput } from './convergence.js';
export {
  applySchedulingUpdate,
  applyUpdate,
  joinDesiredLrp,
  keyOf,
  PRELOADED_ROOT_FS_SCHEME,
  preloadedRootFs,
  resourceOf,
  routingInfoOf,
  runInfoOf,
  schedulingInfoOf,
} from './desired-lrps.js';
export {
  BbsError,
  errorFromMessage,
  errorToMessage,
  type ErrorType,
  invalidFieldError,
  invalidModificationError,
  runningOnDifferentCellError,
  standardError,
  type StandardErrorName,
  taskTransitionError,
  ValidationError,
} from './errors.js';
export {
  type BbsEvent,
  type CellDisappearedEvent,
  type Change,
  desiredLrpEventView,
  EVENT_MESSAGES,
  eventKey,
  type EventType,
} from './events.js';
export {
  CRASH_RESET_NS,
  MIN_BACKOFF_NS,
  restartCalculator,
  restartDelayNs,
  type RestartSettings,
  shouldRestart,
} from './restart.js';
export { routesFrom, routeValue } from './route-values.js';
export { taskSummary, type TaskSummary } from './tasks.js';
export { desiredLrpFrom2016, taskDefinitionFrom2016 } from './versions/timeouts.js';
export { desiredLrpView, taskView, type View } from './views.js';
