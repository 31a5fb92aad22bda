import type { BlockList } from 'node:net';
import type { Clock } from '../platform/clock.js';
import type { Logger } from '../platform/logger.js';
import type { AccessLog } from './access-log.js';
import type { Limits } from './limits.js';
import type { ConnectionLimit } from './connection-limit.js';
import type { RouterStats } from './stats.js';
import type { RoutingTable } from './table/table.js';

export interface ProxyOptions {
  /** Asked anew for each attempt. `undefined` until the router has its first table. */
  readonly table: () => RoutingTable | undefined;
  readonly limits: Limits;
  /** The balancers whose forwarding and PROXY headers are believed. */
  readonly trustedProxies?: BlockList;
  /** Where a redirect to HTTPS leads. */
  readonly tlsPort?: number;
  readonly accessLog?: AccessLog;
  readonly stats: RouterStats;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** What every connection shares. */
export interface ProxyParts extends ProxyOptions {
  readonly connections: ConnectionLimit;
  readonly stopping: AbortSignal;
}
