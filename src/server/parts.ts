import type { Clock } from '../platform/clock.js';
import type { Logger } from '../platform/logger.js';
import type { Blobs, Store } from '../store/store.js';
import type { CellLinks } from './cells/cell-links.js';
import type { Engine } from './engine/engine.js';
import type { ServerDisk } from './storage/disk.js';

/** What a group of routes is built from. Its background work follows the engine's `serving` and `interrupted`. */
export interface ServerParts {
  readonly engine: Engine;
  readonly store: Store;
  readonly blobs: Blobs;
  readonly disk: ServerDisk;
  readonly cells: CellLinks;
  readonly clock: Clock;
  readonly logger: Logger;
}
