// What each cell should be doing about volumes. It follows from the records alone.
import type { VolumeJob, VolumeOrders } from '../../../api/volumes/link.js';
import { serviceOfVolume, type VolumeOperation } from '../../../api/volumes/operations.js';
import { links } from '../../cells/cells.js';
import type { Controller } from '../../controller.js';
import { accept, type Change, type Context, type Decision } from '../../decision.js';
import { holds, isHeld } from '../../hold/hold.js';
import { volumeHomes } from '../../placement/volumes.js';
import type { State } from '../../state/state.js';
import { cellCopies, cellsWithCopyOf } from '../../volumes/copies.js';
import { operationOn, unfinishedOperations, volumeOperations } from '../../volumes/operations.js';
import { WorkQueue } from '../../work-queue.js';
import { KINDS } from './kinds.js';

export const jobIdOf = ({ id, attempt, phase }: VolumeOperation): string => `${id} ${attempt} ${phase}`;

function jobOf(state: State, operation: VolumeOperation): VolumeJob[] {
  const { kind, phase, volumes, generation } = operation;
  if (kind !== 'backup' && isHeld(state)) return [];
  const job = { id: jobIdOf(operation), operation: operation.id, volumes, generation };
  if (phase === 'switching') return [{ ...job, kind: 'swap' }];
  // The server carries a move's data itself.
  return phase === 'working' && kind !== 'move' ? [{ ...job, kind, input: KINDS[kind].input?.(state, operation) }] : [];
}

export function volumeOrdersFor(state: State, cellId: string): VolumeOrders {
  const { folderId, copies } = cellCopies.get(state, cellId)!;
  const own = [...unfinishedOperations(state).values()].filter((operation) => operation.folderId === folderId);
  const outdated = copies.filter(({ id, generation, kept }) => {
    const [home, operation] = [volumeHomes.get(state, id), operationOn(state, serviceOfVolume(id))];
    const isArriving = operation?.folderId === folderId && generation > 0 && operation.generation === generation;
    return !kept && home !== undefined && home.folderId !== folderId && !isArriving && !isHeld(state);
  });
  return {
    kind: 'volume-orders',
    jobs: own.flatMap((operation) => jobOf(state, operation)),
    operations: own.map(({ id }) => id),
    outdated: outdated.map(({ id, generation }) => ({ id, generation })),
  };
}

/** Sends a cell its orders when it links, and whenever they change. */
export class VolumeOrderController implements Controller {
  readonly queue = new WorkQueue('volume orders');
  readonly #sent = new Map<string, string>();

  notice(change: Change, state: State): void {
    if (change.kind !== 'document') return;
    if (links.owns(change)) this.#sent.delete(change.key);
    if (links.owns(change) || cellCopies.owns(change)) this.queue.add(change.key);
    else if (volumeOperations.owns(change)) this.queue.add((change.after ?? change.before)!.cellId);
    else if (volumeHomes.owns(change)) this.queue.addAll(cellsWithCopyOf(state, change.key).keys());
    else if (holds.owns(change)) this.queue.addAll(cellCopies.all(state).keys());
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (cellId) => {
      if (!links.get(state, cellId) || !cellCopies.get(state, cellId)) return undefined;
      const order = volumeOrdersFor(state, cellId);
      const text = JSON.stringify(order);
      if (this.#sent.get(cellId) === text) return undefined;
      this.#sent.set(cellId, text);
      return accept([], [{ kind: 'order', cellId, order }]);
    });
  }
}
