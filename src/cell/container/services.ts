import type { Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { Builds } from '../builds/builds.js';
import type { Condition } from '../condition.js';
import type { InstanceIdentities } from '../identity/instance-identities.js';
import type { LogStore } from '../logs/log-store.js';
import type { SystemJournal } from '../logs/system-journal.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Transfers } from '../transfer/transfers.js';
import type { Volumes } from '../volumes/volumes.js';
import type { Running } from './running.js';

/** What a cell's containers share. */
export interface Services {
  runtimes: readonly Runtime[];
  logs: LogStore;
  systemJournal?: SystemJournal;
  identities?: InstanceIdentities;
  transfers: Transfers;
  volumes: Volumes;
  builds: Builds;
  condition: Condition;
  /** By id. Each container adds and removes its own entry. */
  running: Map<string, Running>;
  clock: Clock;
  logger: Logger;
  /** Resolves when it is this container's turn to start. */
  turn(key: string): Promise<void>;
  /** Frees a sandbox in the background. */
  discard(key: string): void;
  /** The cell has let go of its containers. */
  closed: AbortSignal;
}
