import { downloadArtifact } from '../../api/artifacts.js';
import { cellNeedsArtifact } from '../../core/identity/cell-scope.js';
import type { Engine } from '../engine/engine.js';
import { HttpError } from '../http/http-error.js';
import type { Route } from '../http/route.js';

/** The route, which if it hands out artifacts gives a cell only those of its own work. */
export function scopedToCell(engine: Engine, route: Route): Route {
  if (route.method !== downloadArtifact.method || route.path !== downloadArtifact.path) return route;
  return {
    ...route,
    async handle(call) {
      const { identity, params } = call;
      const isAllowed =
        identity.role !== 'cell' ||
        (await engine.read((state) => cellNeedsArtifact(state, identity.name, params.sha256!)));
      if (!isAllowed) throw new HttpError(403, 'Forbidden', `no work on the cell ${identity.name} uses this artifact`);
      await route.handle(call);
    },
  };
}
