import { Task_State } from '../../model/schemas.js';
import { cells, links } from '../cells/cells.js';
import { cellConditions } from '../cells/conditions.js';
import type { Controller } from '../controller.js';
import { type Change, type Context, type Decision, SLICE } from '../decision.js';
import { holds, isHeldBack } from '../hold/hold.js';
import { isWanted } from '../lrps/instances.js';
import { copyHeldBy } from '../lrps/transitions.js';
import { nodes } from '../nodes/nodes.js';
import { isRepChange } from '../reps/reps.js';
import type { Needs } from '../state/needs.js';
import { copiesIn, type InstanceRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { hasWaited, SECOND_NS } from '../time.js';
import { cellCopies } from '../volumes/copies.js';
import { isLocked, volumeOperations } from '../volumes/operations.js';
import { WorkQueue } from '../work-queue.js';
import { Auction } from './auction.js';
import { isDelegated } from './delegation.js';
import { keptRooms } from './kept-room.js';
import { placeBatch, REJECTION_INTERVAL_NS, type Waiting } from './place.js';
import { volumeHomes } from './volumes.js';

/** Work of equal needs that did not fit, so that one look tells whether any of it would now. */
interface Blocked {
  readonly needs: Needs;
  readonly work: Set<Waiting>;
  /** As of the last look. */
  obstacle?: string;
}

/** Cells dial again within a second. Placing at once would give everything to the first that does. */
const REDIAL_NS = 2n * SECOND_NS;

/** A change in any of them may let waiting work fit. */
const ROOM_TABLES = [cells, links, nodes, volumeHomes, keptRooms, volumeOperations, cellCopies];

const reasonOf = (work: Waiting): string => (work instanceof TaskRecord ? work.rejectionReason : work.placementError);

const subjectOf = (work: Waiting): string =>
  work instanceof TaskRecord ? work.taskGuid : `${work.processGuid}/${work.index}`;

/** Places work as soon as it waits, and what did not fit as soon as something has made room. */
export class PlacementController implements Controller {
  /** Work that has not been tried. */
  readonly queue = new WorkQueue<Waiting>('placement', subjectOf);
  readonly #blocked = new Map<string, Blocked>();
  readonly #blockedIn = new Map<Waiting, Blocked>();
  #roomMade = false;
  /** Whether any work was left to Diego's auctioneer, and whether the cells have changed since. */
  #hasDelegated = false;
  #mayBeOursAgain = false;
  #nextRetryNs: bigint | undefined;

  /** The cells that have yet to dial again since the state was loaded, and until when they are waited for. */
  #awaited: { readonly cellIds: Set<string>; readonly untilNs: bigint } | undefined;

  constructor(state: State, { nowNs }: Context) {
    const present = [...cells.all(state)].filter(([, { status }]) => status === 'present').map(([id]) => id);
    if (present.length > 0) this.#awaited = { cellIds: new Set(present), untilNs: nowNs + REDIAL_NS };
    this.#lookAtAll(state);
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'slot') {
      const { before, after } = change;
      this.#roomMade ||=
        this.#blocked.size > 0 && copiesIn(before).some((copy) => copy.cellId && !copyHeldBy(after, copy));
      if (before.ordinary === after.ordinary) return;
      this.#forget(before.ordinary);
      if (after.ordinary?.state !== 'UNCLAIMED') return;
      if (before.ordinary?.state === 'UNCLAIMED' && after.ordinary.placementError) this.#block(state, after.ordinary);
      else this.queue.add(after.ordinary);
    } else if (change.kind === 'task') {
      const { before, after } = change;
      this.#roomMade ||= before?.state === Task_State.Running;
      this.#forget(before);
      if (after?.state !== Task_State.Pending) return;
      if (before?.state === Task_State.Pending) this.#block(state, after);
      else this.queue.add(after);
    } else if (change.kind === 'desired') {
      // Instances that were left over from earlier may be wanted again.
      const { before, after } = change;
      if (after && after.instances > (before?.instances ?? 0)) this.#lookAtProcess(state, after.processGuid);
    } else if (cellConditions.owns(change)) {
      this.#roomMade ||= change.before?.fault !== change.after?.fault;
    } else if (holds.owns(change)) {
      this.#lookAtTasks(state);
      this.#roomMade = true;
    } else {
      this.#mayBeOursAgain ||= this.#hasDelegated && (isRepChange(change) || cells.owns(change));
      if (links.owns(change)) this.#awaited?.cellIds.delete(change.key);
      this.#roomMade ||= ROOM_TABLES.some((table) => table.owns(change));
    }
  }

  step(state: State, context: Context): Decision | undefined {
    const leftNs = this.#awaited?.cellIds.size ? this.#awaited.untilNs - context.nowNs : 0n;
    // More than the whole wait is left only if the clock has jumped back.
    if (leftNs > 0n && leftNs <= REDIAL_NS) return undefined;
    this.#awaited = undefined;
    if (this.#mayBeOursAgain) this.#lookAtAll(state);
    if (
      this.#nextRetryNs !== undefined &&
      hasWaited(this.#nextRetryNs - REJECTION_INTERVAL_NS, REJECTION_INTERVAL_NS, context.nowNs)
    )
      this.#retryTasks();
    if (this.#blocked.size === 0) this.#roomMade = false;
    else this.#nextRetryNs ??= context.nowNs + REJECTION_INTERVAL_NS;

    // What has waited goes first, or a stream of new work could starve it.
    let auction = this.#roomMade ? new Auction(state) : undefined;
    const unblocked = auction ? this.queue.holding(this.#unblock(state, auction)) : [];
    const batch = unblocked.length > 0 ? unblocked : this.queue.take(context.nowNs, SLICE);
    if (batch.length === 0) return undefined;
    auction ??= new Auction(state);
    for (const work of batch) this.#release(work);
    const wanted = batch.filter((work) => this.#isToPlace(state, work));
    // Whatever the decision changes is taken out again when that is noticed.
    for (const work of wanted) this.#block(state, work);
    return placeBatch(state, auction, wanted, context);
  }

  dueAtNs(): bigint | undefined {
    return this.#awaited?.untilNs ?? this.#nextRetryNs;
  }

  #isToPlace(state: State, work: Waiting): boolean {
    if (work instanceof TaskRecord ? isHeldBack(state, work) : !isWanted(state, work)) return false;
    if (!isDelegated(state, work instanceof TaskRecord ? work : state.desired.get(work.processGuid)!)) return true;
    this.#hasDelegated = true;
    return false;
  }

  #unblock(state: State, auction: Auction): Waiting[] {
    const batch: Waiting[] = [];
    for (const blocked of this.#blocked.values()) {
      if (isLocked(state, blocked.needs)) continue;
      const obstacle = auction.obstacleTo(blocked.needs);
      const changed = obstacle !== blocked.obstacle;
      blocked.obstacle = obstacle;
      if (obstacle === undefined) {
        for (const work of blocked.work) if (!this.queue.isFailing(work) && batch.push(work) >= SLICE) return batch;
      } else if (changed) {
        // They are tried only to record the new reason.
        for (const work of blocked.work) if (reasonOf(work) !== obstacle) this.queue.add(work);
      }
    }
    this.#roomMade = batch.length > 0;
    return batch;
  }

  #retryTasks(): void {
    this.#nextRetryNs = undefined;
    this.#roomMade = true;
    for (const work of this.#blockedIn.keys()) {
      if (work instanceof TaskRecord && !work.policy?.waitForRoom) this.queue.add(work);
    }
  }

  #lookAtAll(state: State): void {
    this.#hasDelegated = this.#mayBeOursAgain = false;
    for (const processGuid of state.processes.keys()) this.#lookAtProcess(state, processGuid);
    this.#lookAtTasks(state);
  }

  #lookAtTasks(state: State): void {
    for (const task of state.tasks.values()) if (task.state === Task_State.Pending) this.queue.add(task);
  }

  #lookAtProcess(state: State, processGuid: string): void {
    const { slots, tally } = state.process(processGuid);
    if (tally.UNCLAIMED === 0) return;
    for (const { ordinary } of slots.values()) if (ordinary?.state === 'UNCLAIMED') this.queue.add(ordinary);
  }

  #block(state: State, work: Waiting): void {
    const needs = work instanceof TaskRecord ? work.needs : state.desired.get(work.processGuid)?.needsAt(work.index);
    if (!needs) return;
    let blocked = this.#blocked.get(needs.key);
    if (!blocked) this.#blocked.set(needs.key, (blocked = { needs, work: new Set() }));
    blocked.work.add(work);
    this.#blockedIn.set(work, blocked);
  }

  #forget(work: InstanceRecord | TaskRecord | undefined): void {
    if (!work) return;
    this.queue.delete(work);
    this.#release(work);
  }

  #release(work: Waiting): void {
    const blocked = this.#blockedIn.get(work);
    if (!blocked) return;
    this.#blockedIn.delete(work);
    blocked.work.delete(work);
    if (blocked.work.size === 0) this.#blocked.delete(blocked.needs.key);
  }
}
