import { listRouters, removeRouter } from '../../api/routing/routers.js';
import { answering } from '../../core/decision.js';
import { by } from '../../core/notes.js';
import { forgetRouter, summariseRouters } from '../../core/routing/routers.js';
import type { Engine } from '../engine/engine.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';

export function routerRoutes(engine: Engine): Route[] {
  return [
    serve(listRouters, async () => ({ routers: await engine.read(summariseRouters) })),
    serve(removeRouter, async ({ name }, { identity }) =>
      valueOf(answering({}, await engine.execute(by(identity.name, (state) => forgetRouter(state, name))))),
    ),
  ];
}
