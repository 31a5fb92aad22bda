import { randomUUID } from 'node:crypto';
import { appControllers } from '../core/apps/controllers.js';
import type { MakeController } from '../core/controller.js';
import { PromptConvergence } from '../core/convergence/controller.js';
import { PlacementController } from '../core/placement/controller.js';
import type { Address } from '../platform/addresses.js';
import type { Clock } from '../platform/clock.js';
import type { Logger } from '../platform/logger.js';
import type { Store } from '../store/store.js';
import { appRoutes } from './apps/routes.js';
import { bbsRoutes } from './bbs/routes.js';
import { Callbacks } from './callbacks.js';
import { CellLinks } from './cells/cell-links.js';
import { cellLinkRoute } from './cells/link-route.js';
import { Liveness } from './cells/liveness.js';
import { cellRoutes } from './cells/routes.js';
import { Convergence } from './convergence.js';
import { Engine } from './engine/engine.js';
import type { Authenticate } from './http/access.js';
import { openFrontDoor } from './http/front-door.js';
import type { Route } from './http/route.js';
import { sendJson } from './http/write.js';
import type { ServerParts } from './parts.js';

export interface ServerOptions {
  /** The server closes it when it stops, or fails to start. */
  readonly store: Store;
  readonly address: Address;
  /** In PEM. Without it the server speaks plain HTTP. */
  readonly tls?: { readonly ca: string; readonly cert: string; readonly key: string };
  readonly authenticate: Authenticate;
  readonly placement: boolean;
  readonly convergence: boolean;
  readonly lostAfterMs: number;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface Server {
  readonly address: Address;
  stop(): Promise<void>;
}

function controllersFor({ placement, convergence }: ServerOptions): MakeController[] {
  const controllers = [...appControllers];
  if (convergence) controllers.push((state) => new PromptConvergence(state));
  if (placement) controllers.push((state) => new PlacementController(state));
  return controllers;
}

function healthRoute(engine: Engine): Route {
  return {
    method: 'GET',
    path: '/healthz',
    roles: 'anyone',
    handle({ response }) {
      engine.assertServing();
      sendJson(response, 200, { status: 'active' });
    },
  };
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { store, clock, logger, tls, lostAfterMs } = options;
  const controllers = controllersFor(options);
  const engine = new Engine({ store, clock, logger, controllers, newGuid: randomUUID, defer: setImmediate });
  const cells = new CellLinks({ engine, logger, liveness: new Liveness({ engine, clock, logger, lostAfterMs }) });
  const parts: ServerParts = { engine, blobs: store.blobs, cells, clock, logger };
  const convergence = new Convergence(parts);
  if (options.convergence) convergence.runPeriodically();
  new Callbacks({ engine, logger, tls });

  const routes = [healthRoute(engine), ...bbsRoutes(engine, convergence), ...cellRoutes(parts), ...appRoutes(parts)];
  const door = await openFrontDoor({ ...options, routes, upgrades: [cellLinkRoute(parts)] }).catch(
    async (error: unknown) => {
      await store.close();
      throw error;
    },
  );
  engine.listen({ interrupted: () => door.breakStreams() });

  async function stop(): Promise<void> {
    await engine.stop();
    await door.close();
    await store.close();
  }

  await engine.start().catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  return { address: door.address, stop };
}
