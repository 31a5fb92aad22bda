import { downloadArtifact } from '../../api/artifacts.js';
import { cellNeedsBuild } from '../../core/apps/builds/results.js';
import { cellNeedsArtifact } from '../../core/identity/cell-scope.js';
import type { Engine } from '../engine/engine.js';
import { HttpError } from '../http/http-error.js';
import type { Call, Route } from '../http/route.js';

async function refuseOthersBusiness(engine: Engine, route: Route, { identity: { name }, params }: Call): Promise<void> {
  if (params.cell !== undefined && params.cell !== name) {
    throw new HttpError(403, 'Forbidden', `the cell ${name} may not act for another cell`);
  }
  const { build } = params;
  if (build !== undefined && !(await engine.read((state) => cellNeedsBuild(state, name, build)))) {
    throw new HttpError(403, 'Forbidden', `no work on the cell ${name} uses this build`);
  }
  if (route.path !== downloadArtifact.path) return;
  if (await engine.read((state) => cellNeedsArtifact(state, name, params.sha256!))) return;
  throw new HttpError(403, 'Forbidden', `no work on the cell ${name} uses this artifact`);
}

/** The route, on which a cell can name only itself as `:cell`, and gets only the artifacts and builds of its own work. */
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
