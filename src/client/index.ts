// `skep/client`. Whatever is exported here is kept working for good; docs/libraries.md describes it.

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
