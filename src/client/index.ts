// `skep/client`. Whatever is exported here is kept working for good; docs/reference/libraries.md describes it.

export { BbsError, type ErrorType } from '../model/errors.js';
export {
  BbsClient,
  type CallOptions,
  type ClientOptions,
  type StreamOptions,
  type WatchOptions,
} from './bbs/bbs-client.js';
export type { EventStream } from './bbs/event-stream.js';
export type { LrpEventType, RequestOf, ResponseOf, RoutePath, StreamPath, TaskEventType } from './bbs/routes.js';
export { ConnectionError } from './bbs/errors.js';
export type { WatchEvent } from './bbs/watch.js';
export { readCredentials } from './credentials.js';

export type { Applied, Plan } from '../api/apps/apps.js';
export type { LogLine } from '../api/apps/logs.js';
export type { Run } from '../api/apps/runs.js';
export type { SecretInfo } from '../api/apps/secrets.js';
export type { AppStatus } from '../api/apps/status.js';
export type { Problem } from '../api/problems.js';
export { ApiError, UnreachableError } from './api-client.js';
export { type ApplyRequest, DeployError, type RequestOptions, type RunRequest, SkepClient } from './skep-client.js';
