import { getServiceHistory, getUsage, MAX_MEASURED_INSTANCES, type UsageQuery } from '../../api/usage.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import { repOf } from '../../core/reps/reps.js';
import type { State } from '../../core/state/state.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import type { Traffic } from '../routers/traffic.js';
import { runAutoscaler } from './autoscaler.js';
import { ServiceHistories } from './history.js';
import { lrpsOfApp, type Placed, placedInstances, rawLrp } from './instances.js';
import { measure } from './measure.js';

const DEFAULT_INSTANCES = 20;

function select(state: State, { app, service, processGuid, instances }: UsageQuery): Decision<Placed[]> {
  if ((app === undefined) === (processGuid === undefined)) return refuse('InvalidRequest', 'give app or processGuid');
  const lrps = app === undefined ? rawLrp(state, processGuid!) : lrpsOfApp(state, app, service);
  if (!lrps.ok) return lrps;
  const selected: Placed[] = [];
  for (const lrp of lrps.value) {
    const limit = Math.min(selected.length + (instances ?? DEFAULT_INSTANCES), MAX_MEASURED_INSTANCES);
    for (const { id, index, cellId } of placedInstances(state, lrp)) {
      if (selected.length >= limit) break;
      // A rep has no figures to give, which is not silence.
      if (!repOf(state, cellId)) selected.push({ ...lrp, id, index, cellId });
    }
  }
  return answering(selected, accept());
}

export function usageRoutes(parts: ServerParts, traffic: Traffic): Route[] {
  const { engine } = parts;
  const history = new ServiceHistories(parts, traffic);
  runAutoscaler(parts);
  return [
    serve(getUsage, async (query) =>
      measure(parts, valueOf(await engine.read((state) => select(state, query))), query.history),
    ),
    serve(getServiceHistory, async ({ app, service }) => {
      valueOf(await engine.read((state) => lrpsOfApp(state, app, service)));
      return { points: history.of(app, service) };
    }),
  ];
}
