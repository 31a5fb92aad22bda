import { replacesData, type VolumeOperation } from '../../../api/volumes/operations.js';
import { same } from '../../../manifest/manifest.js';
import { cells, links } from '../../cells/cells.js';
import type { Controller } from '../../controller.js';
import { accept, type Change, type Context, type Decision } from '../../decision.js';
import { holds } from '../../hold/hold.js';
import { type KeptRoom, keptRooms } from '../../placement/kept-room.js';
import { volumeHomes } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { endOfWait } from '../../time.js';
import { unfinishedOperations, volumeOperations } from '../../volumes/operations.js';
import { WorkQueue } from '../../work-queue.js';
import { apps, runs } from '../records.js';
import { advance, awaitedCell, giveUpWaiting, patienceOf } from './advance.js';
import { needsOfService } from './service.js';
import { homeCellOf } from './targets.js';

const WATCHED = [cells, links, holds, volumeHomes, apps, runs];

/** A long copy must not end with other work in the room that the service was to have. */
function roomFor(state: State, { kind, service, cellId, endedAt }: VolumeOperation): KeptRoom | undefined {
  if (endedAt || (kind !== 'move' && !replacesData({ kind }))) return undefined;
  const reservation = needsOfService(state, service)?.reservation;
  const isThere = homeCellOf(state, service)?.description.id === cellId;
  return reservation && !isThere ? { cellId, processGuids: [], reservation } : undefined;
}

/** Takes each operation through its phases. */
export class VolumeOperationController implements Controller {
  /** By the id of an operation. */
  readonly queue = new WorkQueue('volume operations');
  /** Since when each has waited for a cell. */
  readonly #waits = new Map<string, bigint>();
  #isStale = true;

  notice(change: Change): void {
    if (volumeOperations.owns(change)) this.queue.add(change.key);
    else this.#isStale ||= change.kind === 'slot' || WATCHED.some((table) => table.owns(change));
  }

  step(state: State, context: Context): Decision | undefined {
    if (this.#isStale) this.queue.addAll(unfinishedOperations(state).keys());
    this.#isStale = false;
    return this.queue.decideNext(context, (id) => {
      const decision = this.#decide(state, id, context);
      if (decision) this.queue.add(id);
      return decision;
    });
  }

  #decide(state: State, id: string, context: Context): Decision | undefined {
    const operation = volumeOperations.get(state, id);
    const room = keptRooms.put(state, `volume-operation ${id}`, operation && roomFor(state, operation));
    if (!same(room.before, room.after)) return accept([room]);
    const isOver = !operation || operation.endedAt !== undefined;
    const decision = isOver ? undefined : advance(state, operation, context);
    if (decision) return decision;
    if (isOver || awaitedCell(state, operation) === undefined) {
      this.#waits.delete(id);
      return void this.queue.wakeAt(id, undefined);
    }
    const { nowNs } = context;
    if (!this.#waits.has(id)) this.#waits.set(id, nowNs);
    const untilNs = endOfWait(this.#waits.get(id)!, patienceOf(state, operation), nowNs);
    return untilNs <= nowNs ? giveUpWaiting(state, operation, context) : void this.queue.wakeAt(id, untilNs);
  }
}
