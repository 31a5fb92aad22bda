import * as api from '../../api/cells.js';
import { getHold, resume } from '../../api/hold.js';
import { why } from '../../api/why.js';
import { previewVolumeDrain } from '../../core/apps/volumes/drains.js';
import { cells } from '../../core/cells/cells.js';
import { accept, answering, refuse } from '../../core/decision.js';
import { endHold, isHeld } from '../../core/hold/hold.js';
import { drainStatus, noSuchCell, previewDrain, setDrain } from '../../core/moves/drain.js';
import { planRebalance } from '../../core/moves/rebalance-plan.js';
import { beginRebalance, latestRebalance, type Rebalance } from '../../core/moves/rebalancing.js';
import { removeCell } from '../../core/moves/removal.js';
import { by } from '../../core/notes.js';
import type { State } from '../../core/state/state.js';
import { MILLISECOND_NS } from '../../core/time.js';
import { summariseCells } from '../../core/views/cells.js';
import { differences } from '../../core/views/hold.js';
import { explain, problemsNamed } from '../../core/views/why.js';
import { nameOfProcess } from '../../core/work-names.js';
import { type Clock, sleep } from '../../platform/clock.js';
import type { Engine } from '../engine/engine.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';
import { recordAction } from '../timeline/record.js';

const [RELINK_WAIT_MS, RELINK_LOOK_MS] = [10_000, 50];

function drainRoutes(engine: Engine): Route[] {
  const look = async (cellId: string, view: typeof drainStatus): Promise<api.DrainStatus> =>
    valueOf(
      await engine.read((state) =>
        cells.get(state, cellId) ? answering(view(state, cellId), accept()) : noSuchCell(state, cellId),
      ),
    );

  return [
    serve(api.getDrain, ({ cell }) => look(cell, drainStatus)),
    serve(api.previewDrain, ({ cell, volumes }) => look(cell, volumes === 'move' ? previewVolumeDrain : previewDrain)),
    serve(api.drainCell, async ({ cell, force = false, moveVolumes, deadlineMs }, { identity }) => {
      const decision = await engine.execute(
        by(identity.name, (state, context) => {
          const { nowNs } = context;
          if (force && moveVolumes)
            return refuse('InvalidRequest', 'a drain either stops services with volumes or moves them');
          const deadlineNs = deadlineMs === undefined ? undefined : String(nowNs + BigInt(deadlineMs) * MILLISECOND_NS);
          return setDrain(state, cell, {
            force,
            deadlineNs,
            movesVolumes: moveVolumes ? context.newGuid() : undefined,
          });
        }),
      );
      valueOf(decision);
      return look(cell, drainStatus);
    }),
    serve(api.uncordonCell, async ({ cell }, { identity }) =>
      valueOf(answering({}, await engine.execute(by(identity.name, (state) => setDrain(state, cell, undefined))))),
    ),
  ];
}

function describeRebalance(
  state: State,
  { moves, results }: Rebalance = { moves: [], results: [] },
): api.RebalanceStatus {
  return {
    moves: moves.map(({ processGuid, ...move }, at) => ({
      name: nameOfProcess(state, processGuid),
      ...move,
      result: results[at],
    })),
  };
}

function rebalanceRoutes(engine: Engine): Route[] {
  const latest = (): Promise<api.RebalanceStatus> =>
    engine.read((state) => describeRebalance(state, latestRebalance(state)));
  return [
    serve(api.getRebalance, latest),
    serve(api.rebalance, async ({ dryRun }, { identity }) => {
      if (dryRun) return engine.read((state) => describeRebalance(state, { moves: planRebalance(state), results: [] }));
      valueOf(await engine.execute(beginRebalance));
      await recordAction(engine, identity, { type: 'rebalance-started', message: 'began a rebalance' });
      return latest();
    }),
  ];
}

/** Waits a while for the cells to be back, since the caller's next command may need one. */
async function relink(links: ServerParts['cells'], clock: Clock): Promise<void> {
  const count = links.linkedIds().length;
  links.closeAll('the cluster has resumed');
  for (let waitedMs = 0; waitedMs < RELINK_WAIT_MS; waitedMs += RELINK_LOOK_MS) {
    await sleep(clock, RELINK_LOOK_MS);
    if (links.linkedIds().length >= count) return;
  }
}

export function cellRoutes({ engine, cells: links, clock }: ServerParts): Route[] {
  return [
    serve(api.listCells, () => engine.read((state) => ({ cells: summariseCells(state), held: isHeld(state) }))),
    serve(api.removeCell, async ({ cell }, { identity }) =>
      valueOf(
        answering({}, await engine.execute(by(identity.name, (state, context) => removeCell(state, cell, context)))),
      ),
    ),
    serve(why, ({ name }, { identity }) =>
      engine.read((state, { nowNs }) => ({
        work: explain(state, name, nowNs, identity),
        problems: problemsNamed(state, name, identity),
      })),
    ),
    serve(getHold, () => engine.read(differences)),
    serve(resume, async (_, { identity }) => {
      const wasHeld = valueOf(
        await engine.execute(by(identity.name, (state, context) => answering(isHeld(state), endHold(state, context)))),
      );
      // The orders to stop that were withheld are derived again from each cell's next hello.
      if (wasHeld) await relink(links, clock);
      return {};
    }),
    ...drainRoutes(engine),
    ...rebalanceRoutes(engine),
  ];
}
