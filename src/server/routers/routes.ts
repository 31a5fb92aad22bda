import { listRouters, removeRouter } from '../../api/routing/routers.js';
import { getTraffic } from '../../api/routing/traffic.js';
import { apps } from '../../core/apps/records.js';
import { noSuchApp } from '../../core/apps/refusals.js';
import { accept, answering } from '../../core/decision.js';
import { by } from '../../core/notes.js';
import { forgetRouter, summariseRouters } from '../../core/routing/routers.js';
import type { Engine } from '../engine/engine.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { Traffic } from './traffic.js';

export function routerRoutes(engine: Engine, traffic: Traffic): Route[] {
  return [
    serve(getTraffic, async ({ app }) => {
      valueOf(await engine.execute((state) => (apps.get(state, app) ? accept() : noSuchApp(state, app))));
      return { services: traffic.of(app) };
    }),
    serve(listRouters, async () => ({ routers: await engine.read(summariseRouters) })),
    serve(removeRouter, async ({ name }, { identity }) =>
      valueOf(answering({}, await engine.execute(by(identity.name, (state) => forgetRouter(state, name))))),
    ),
  ];
}
