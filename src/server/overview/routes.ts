import * as api from '../../api/overview.js';
import { publicRun } from '../../core/apps/jobs/runs.js';
import { runs } from '../../core/apps/records.js';
import { accept, answering, refuse } from '../../core/decision.js';
import { noSuchCell } from '../../core/moves/drain.js';
import { overviewOf } from '../../core/overview/overview.js';
import { appsPage, cellsPage, cellView, instancesPage, lrpsPage, tasksPage } from '../../core/overview/pages.js';
import { lrpRow, taskRow } from '../../core/overview/rows.js';
import { listProblems } from '../../core/problems/list.js';
import { isoTime } from '../../core/time.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

/** An overview is reused for this many times as long as it took, so that all viewers together cost at most 2%. */
const REUSE_FACTOR = 50;
const LONGEST_REUSE_MS = 5000;
const CHEAP_MS = 3;

function sharedOverview({ engine, clock }: ServerParts): () => Promise<api.Overview> {
  let last: Promise<api.Overview> | undefined;
  let staleAtMs = 0;
  engine.listen({ interrupted: () => (last = undefined) });
  return async () => {
    await engine.confirmServing();
    const startMs = clock.monotonicMs();
    if (last && startMs < staleAtMs) return last;
    last = engine.read((state) => overviewOf(state));
    const costMs = clock.monotonicMs() - startMs;
    staleAtMs = costMs < CHEAP_MS ? 0 : startMs + Math.min(costMs * REUSE_FACTOR, LONGEST_REUSE_MS);
    return last;
  };
}

export function overviewRoutes(parts: ServerParts): Route[] {
  const { engine } = parts;
  const shared = sharedOverview(parts);
  return [
    serve(api.getSession, (_, { identity: { name, role } }) =>
      engine.read((_state, { nowNs }) => ({ name, role, time: isoTime(nowNs) })),
    ),
    serve(api.getOverview, (_, { identity }) =>
      identity.role === 'deployer' ? engine.read((state) => overviewOf(state, identity)) : shared(),
    ),
    serve(api.pageApps, (query, { identity }) => engine.read((state) => appsPage(state, query, identity))),
    serve(api.pageCells, (query) => engine.read((state) => cellsPage(state, query))),
    serve(api.pageLrps, (query, { identity }) => engine.read((state) => lrpsPage(state, query, identity))),
    serve(api.pageTasks, (query, { identity }) => engine.read((state) => tasksPage(state, query, identity))),
    serve(api.getTaskView, ({ guid }) =>
      engine.read((state) => {
        const [task, run] = [state.tasks.get(guid), runs.get(state, guid)];
        return { task: task && taskRow(task), run: run && publicRun(run) };
      }),
    ),
    serve(api.getCellView, async ({ cell, ...query }) => {
      const view = await engine.read((state) => cellView(state, cell, query));
      return view ?? valueOf(noSuchCell(engine.peek(), cell));
    }),
    serve(api.getLrpView, async ({ guid, ...query }, { identity: viewer }) =>
      valueOf(
        await engine.read((state) => {
          const desired = state.desired.get(guid);
          if (!desired && !state.processes.has(guid)) return refuse('ResourceNotFound', `there is no LRP "${guid}"`);
          const { problems } = listProblems(state, { guid, explained: false, viewer });
          return answering(
            { lrp: desired && lrpRow(state, desired), problems, instances: instancesPage(state, guid, query) },
            accept(),
          );
        }),
      ),
    ),
  ];
}
