import type { DrainStatus } from '../../../api/cells.js';
import { same } from '../../../manifest/manifest.js';
import { type Cell, cells } from '../../cells/cells.js';
import type { Controller } from '../../controller.js';
import { accept, type Change, type Context, type Decision, refuse } from '../../decision.js';
import { previewDrain, withVolumes } from '../../moves/drain.js';
import { servicesOn, volumesIn } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { SECOND_NS } from '../../time.js';
import { drainObstacles } from '../../volumes/drains.js';
import { operationOn, operationsOf, unfinishedOperations, volumeOperations } from '../../volumes/operations.js';
import { WorkQueue } from '../../work-queue.js';
import { beginMove, bytesOf } from './begin.js';
import { endOperation } from './phases.js';
import { bestCell } from './targets.js';

/** Room, a cell or the end of a hold may come in many ways, so what could not move is simply tried again. */
const RETRY_NS = 2n * SECOND_NS;

function targetFor(state: State, source: Cell, service: string): Decision<Cell> {
  return bestCell(state, service, bytesOf(state, source, volumesIn(state, service, source)), source);
}

/** Each service is judged as if it were the only one to move. */
export function previewVolumeDrain(state: State, cellId: string): DrainStatus {
  return withVolumes(state, cellId, previewDrain(state, cellId), (service) => {
    const target = targetFor(state, cells.get(state, cellId)!, service);
    return target.ok
      ? { status: 'moving', detail: `would move to ${target.value.description.id} with its volumes` }
      : { status: 'blocked', detail: target.error.message };
  });
}

function moveOff(state: State, source: Cell, service: string, context: Context): Decision<unknown> {
  const drain = source.drain!.movesVolumes;
  const failed = operationsOf(state, service).find(({ details, error }) => error && details?.drain === drain);
  if (failed) return refuse('ResourceConflict', `its move failed: ${failed.error}. Drain again for another try`);
  const target = targetFor(state, source, service);
  if (!target.ok) return target;
  return beginMove(state, { service, source, cellId: target.value.description.id, details: { drain } }, context);
}

/** Moves the volumes off a cell that is drained with them, one service at a time. */
export class VolumeDrainController implements Controller {
  /** By cell. */
  readonly queue = new WorkQueue('volume drains');

  constructor(state: State) {
    for (const [id, { drain }] of cells.all(state)) if (drain?.movesVolumes) this.queue.add(id);
  }

  notice(change: Change): void {
    if (cells.owns(change) && (change.before?.drain ?? change.after?.drain)) this.queue.add(change.key);
    else if (volumeOperations.owns(change) && change.after?.from) this.queue.add(change.after.from);
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (cellId) => {
      const cell = cells.get(state, cellId);
      const services = cell?.drain?.movesVolumes ? servicesOn(state, cell) : [];
      this.queue.wakeAt(cellId, services.length > 0 ? context.nowNs + RETRY_NS : undefined);
      const moving = [...unfinishedOperations(state).values()].find(({ from }) => from === cellId);
      if (moving?.details?.drain && moving.phase === 'working' && !cell?.drain?.movesVolumes)
        return endOperation(state, moving, context, `the drain of ${cellId} was called off`);
      const obstacles: [string, string][] = [];
      for (const service of moving ? [] : services.filter((one) => !operationOn(state, one))) {
        const decision = moveOff(state, cell!, service, context);
        if (decision.ok) return { ...decision, value: undefined };
        obstacles.push([service, decision.error.message]);
      }
      const noted = drainObstacles.put(state, cellId, obstacles.length > 0 ? Object.fromEntries(obstacles) : undefined);
      return same(noted.before, noted.after) ? undefined : accept([noted]);
    });
  }
}
