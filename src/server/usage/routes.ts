import {
  type ContainerUsage,
  containerUsage,
  getUsage,
  type InstanceUsage,
  MAX_MEASURED_INSTANCES,
  type UsageQuery,
  type UsageRequest,
} from '../../api/usage.js';
import { accept, answering, type Decision, refuse } from '../../core/decision.js';
import type { State } from '../../core/state/state.js';
import { splitLines } from '../../platform/lines.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { lrpsOfApp, type Placed, placedInstances, rawLrp } from './instances.js';

const DEFAULT_INSTANCES = 20;
const ANSWER_WAIT_MS = 2000;

function select(state: State, { app, service, processGuid, instances }: UsageQuery): Decision<Placed[]> {
  if ((app === undefined) === (processGuid === undefined)) return refuse('InvalidRequest', 'give app or processGuid');
  const lrps = app === undefined ? rawLrp(state, processGuid!) : lrpsOfApp(state, app, service);
  if (!lrps.ok) return lrps;
  const selected: Placed[] = [];
  for (const lrp of lrps.value) {
    const limit = Math.min(selected.length + (instances ?? DEFAULT_INSTANCES), MAX_MEASURED_INSTANCES);
    for (const { id, index, cellId } of placedInstances(state, lrp)) {
      if (selected.length >= limit) break;
      selected.push({ ...lrp, id, index, cellId });
    }
  }
  return answering(selected, accept());
}

async function ask({ cells, clock }: ServerParts, cellId: string, request: UsageRequest): Promise<ContainerUsage[]> {
  const stream = cells.openStream(cellId, request);
  if (!stream) throw new Error('the cell has no link');
  const cancel = clock.after(ANSWER_WAIT_MS, () => stream.destroy(new Error('no answer in time')));
  try {
    const answers: ContainerUsage[] = [];
    for await (const line of splitLines(stream.end())) {
      if (answers.push(containerUsage.parse(JSON.parse(line))) >= request.ids.length) break;
    }
    return answers;
  } finally {
    cancel();
  }
}

export function usageRoutes(parts: ServerParts): Route[] {
  return [
    serve(getUsage, async (query) => {
      const selected = valueOf(await parts.engine.read((state) => select(state, query)));
      const measured = new Map<string, ContainerUsage>();
      const silentCells: string[] = [];
      const asked = [...new Set(selected.map(({ cellId }) => cellId))].map(async (cellId) => {
        const ids = selected.filter((instance) => instance.cellId === cellId).map(({ id }) => id);
        const answers = await ask(parts, cellId, { kind: 'usage', ids, history: query.history ?? false }).catch(() => {
          silentCells.push(cellId);
          return [];
        });
        for (const usage of answers) if (ids.includes(usage.id)) measured.set(usage.id, usage);
      });
      await Promise.all(asked);
      const instances = selected.flatMap((instance): InstanceUsage[] => {
        const usage = measured.get(instance.id);
        return usage ? [{ ...instance, ...usage }] : [];
      });
      return { instances, silentCells: silentCells.sort() };
    }),
  ];
}
