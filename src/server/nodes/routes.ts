import { isSameData } from '../../api/nodes/config.js';
import * as api from '../../api/nodes/endpoints.js';
import { cells } from '../../core/cells/cells.js';
import type { Change } from '../../core/decision.js';
import { configInForce, nodeConfigs, removeConfig, setConfig } from '../../core/nodes/configs.js';
import { applyNodePatches, readNode, setCapacities, settleFlags } from '../../core/nodes/edits.js';
import type { Engine } from '../engine/engine.js';
import { serve, serveLines } from '../http/endpoints.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';
import { ConfigWatches } from './config-watches.js';

function settleChangedFlags(engine: Engine, change: Change): void {
  if (!cells.owns(change) || !change.before || !change.after) return;
  if (isSameData(change.before.description.labels, change.after.description.labels)) return;
  engine.submit((state) => settleFlags(state, change.key));
}

/** `scopedToCell` keeps a cell to its own node. */
function cellNodeRoutes(engine: Engine, watches: ConfigWatches): Route[] {
  return [
    serve(api.getNode, async ({ cell }) => {
      return valueOf(await engine.read((state) => readNode(state, cell)));
    }),
    serve(api.patchNode, async ({ cell, patches }) => {
      valueOf(await engine.execute((state) => applyNodePatches(state, cell, patches)));
      return {};
    }),
    serve(api.updateNodeCapacity, async ({ cell, capacities }) => {
      valueOf(await engine.execute((state) => setCapacities(state, cell, capacities)));
      return {};
    }),
    serve(api.getConfigInForce, async ({ cell }) => {
      const config = await engine.read((state) => {
        const isKnown = cells.get(state, cell) ?? nodeConfigs.get(state, `node.${cell}`);
        return isKnown && configInForce(state, cell);
      });
      if (!config)
        throw new HttpError(404, 'ResourceNotFound', `there is no cell "${cell}", and no configuration for one`);
      return config;
    }),
    serveLines(api.watchConfigInForce, async ({ cell }, { signal }) => {
      await engine.confirmServing();
      return watches.follow(cell, signal);
    }),
  ];
}

function configRoutes(engine: Engine): Route[] {
  return [
    serve(api.listNodeConfigs, async ({ scope: wanted }) => {
      const all = await engine.read((state) => [...nodeConfigs.all(state)]);
      const configs = all
        .filter(([scope]) => scope === (wanted ?? scope))
        .map(([scope, { data }]) => ({ scope, data }));
      return { configs: configs.sort((a, b) => a.scope.localeCompare(b.scope, 'en', { numeric: true })) };
    }),
    serve(api.setNodeConfig, async ({ scope, data }, { identity }) => {
      const stored = valueOf(await engine.execute((state) => setConfig(state, scope, data)));
      await recordAction(engine, identity, { type: 'config-set', message: `set the node config of ${scope}` });
      return { scope, data: stored };
    }),
    serve(api.removeNodeConfig, async ({ scope, keys }, { identity }) => {
      valueOf(await engine.execute((state) => removeConfig(state, scope, keys)));
      await recordAction(engine, identity, { type: 'config-removed', message: `removed node config of ${scope}` });
      return {};
    }),
  ];
}

export function nodeRoutes({ engine }: ServerParts): Route[] {
  const watches = new ConfigWatches(engine);
  engine.listen({
    committed(applied) {
      for (const { changes } of applied) {
        for (const change of changes) {
          watches.notice(change);
          settleChangedFlags(engine, change);
        }
      }
    },
  });
  return [...cellNodeRoutes(engine, watches), ...configRoutes(engine)];
}
