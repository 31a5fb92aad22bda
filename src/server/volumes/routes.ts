import * as api from '../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../api/volumes/operations.js';
import {
  beginMove,
  beginRemoval,
  beginRevert,
  cancelOperation,
  locateVolumes,
  noSuchOperation,
} from '../../core/apps/volumes/begin.js';
import { summariseOperations, summariseVolumes } from '../../core/apps/volumes/list.js';
import { accept, answering } from '../../core/decision.js';
import { askedBy } from '../../core/notes.js';
import { volumeOperations, withProgress } from '../../core/volumes/operations.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import { permitFilter } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { refreshSizes } from './measure.js';

const MEASURE_PATIENCE_MS = 3000;

export function volumeRoutes(parts: ServerParts): Route[] {
  const { engine } = parts;
  const operation = async (id: string): Promise<VolumeOperation> =>
    valueOf(
      await engine.read((state) => {
        const found = volumeOperations.get(state, id);
        return found ? answering(withProgress(state, found), accept()) : noSuchOperation(id);
      }),
    );

  return [
    serve(api.listVolumes, async ({ app, sizes }, { identity }) => {
      await permitFilter(engine, identity, app);
      const cellIds =
        sizes === 'measure' ? summariseVolumes(engine.peek(), app, identity).map(({ cellId }) => cellId) : [];
      await refreshSizes(parts, [...new Set(cellIds)], MEASURE_PATIENCE_MS);
      return engine.read((state, { nowNs }) => ({
        volumes: summariseVolumes(state, app, identity),
        ...summariseOperations(state, app, nowNs, identity),
      }));
    }),
    serve(api.moveVolumes, async ({ app, service: name, cell, dryRun }, { identity }) => {
      const request = { service: `${app}/${name}`, cellId: cell, by: identity.name };
      const located = valueOf(await engine.read((state) => locateVolumes(state, request.service)));
      await refreshSizes(parts, [located.cell.description.id], MEASURE_PATIENCE_MS, located.volumes);
      const move = askedBy(identity, (state, context) => beginMove(state, request, context));
      return valueOf(await (dryRun ? engine.read(move) : engine.execute(move)));
    }),
    serve(api.revertVolumes, async ({ app, service, copy }, { identity }) => {
      const request = { service: `${app}/${service}`, copy, by: identity.name };
      return valueOf(await engine.execute((state, context) => beginRevert(state, request, context)));
    }),
    serve(api.removeVolumes, async (request, { identity }) =>
      valueOf(
        await engine.execute((state, context) => beginRemoval(state, { ...request, by: identity.name }, context)),
      ),
    ),
    serve(api.getVolumeOperation, ({ id }) => operation(id)),
    serve(api.cancelVolumeOperation, async ({ id }, { identity }) => {
      valueOf(await engine.execute((state, context) => cancelOperation(state, id, identity.name, context)));
      return operation(id);
    }),
  ];
}
