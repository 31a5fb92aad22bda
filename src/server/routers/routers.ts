import type { Route, UpgradeRoute } from '../http/route.js';
import type { ServerParts } from '../parts.js';

/** The server's end of every router's link. */
export class Routers {
  readonly routes: readonly Route[] = [];
  readonly upgrades: readonly UpgradeRoute[] = [];

  constructor(_parts: Omit<ServerParts, 'cells'>) {}

  /**
   * Asked before a container is told to stop, once its unroutable record is committed. Resolves, within a bound, when no
   * router has a request in flight there; `undefined` if there is nothing to wait for.
   */
  released(_containerId: string): Promise<void> | undefined {
    return undefined;
  }
}
