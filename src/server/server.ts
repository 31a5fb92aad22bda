import { randomUUID } from 'node:crypto';
import type { Address } from '../platform/addresses.js';
import { Engine } from './engine/engine.js';
import { assembleFeatures, controllersFor, type FeatureOptions } from './features.js';
import type { Authenticate } from './http/access.js';
import { openFrontDoor } from './http/front-door.js';
import type { Route } from './http/route.js';
import { sendJson } from './http/write.js';

export interface ServerOptions extends FeatureOptions {
  readonly address: Address;
  /** In PEM. Without it the server speaks plain HTTP. */
  readonly tls?: { readonly ca: string; readonly cert: string; readonly key: string };
  readonly authenticate: Authenticate;
}

export interface Server {
  readonly address: Address;
  stop(): Promise<void>;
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
  const { store, clock, logger } = options;
  const controllers = controllersFor(options);
  const engine = new Engine({ store, clock, logger, controllers, newGuid: randomUUID, defer: setImmediate });
  const features = assembleFeatures(engine, options);
  const routes = [healthRoute(engine), ...features.routes];
  const door = await openFrontDoor({ ...options, routes, upgrades: features.upgrades }).catch(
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
