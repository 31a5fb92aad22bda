import { downloadArtifact } from '../../api/artifacts.js';
import { cellNeedsArtifact } from '../../core/identity/cell-scope.js';
import type { Engine } from '../engine/engine.js';
import { HttpError } from '../http/http-error.js';
import type { Call, Route } from '../http/route.js';

async function refuseOthersBusiness(engine: Engine, route: Route, { identity: { name }, params }: Call): Promise<void> {
  if (params.cell !== undefined && params.cell !== name) {
    throw new HttpError(403, 'Forbidden', `the cell ${name} may not act for another cell`);
  }
  if (route.path !== downloadArtifact.path) return;
  if (await engine.read((state) => cellNeedsArtifact(state, name, params.sha256!))) return;
  throw new HttpError(403, 'Forbidden', `no work on the cell ${name} uses this artifact`);
}

/** The route, on which a cell can name only itself as `:cell`, and gets only the artifacts of its own work. */
export function scopedToCell(engine: Engine, route: Route): Route {
  if (route.roles === 'anyone' || !route.roles.includes('cell')) return route;
  return {
    ...route,
    async handle(call) {
      if (call.identity.role === 'cell') await refuseOthersBusiness(engine, route, call);
      await route.handle(call);
    },
  };
}
