// What Diego's auctioneer is asked to place, and when.
import { type DesiredLRP, Task_State, type TaskDefinition } from '../../model/schemas.js';
import { cells } from '../cells/cells.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision, type Effect, SLICE } from '../decision.js';
import { holds, isHeldBack } from '../hold/hold.js';
import { isWanted } from '../lrps/instances.js';
import { isDelegated } from '../placement/delegation.js';
import { REJECTION_INTERVAL_NS, type Waiting } from '../placement/place.js';
import { isRepChange } from '../reps/reps.js';
import { TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { endOfWait, SECOND_NS } from '../time.js';
import { parseSlotKey, slotKey, taskGuidIn, taskKey } from '../work-keys.js';
import { WorkQueue } from '../work-queue.js';

/** A rep takes its presence before it opens its port. */
const REP_START_NS = 2n * SECOND_NS;

/** The auctioneer takes a task in the form in which a rep lists its own. */
const NOT_BEGUN = { state: 'Invalid', failed: false };

/** The raw work of that key, if it waits for a cell. */
function waitingAt(state: State, key: string): Waiting | undefined {
  const taskGuid = taskGuidIn(key);
  if (taskGuid !== undefined) {
    const task = state.tasks.get(taskGuid);
    return task?.state === Task_State.Pending && !task.policy ? task : undefined;
  }
  const { processGuid, index } = parseSlotKey(key);
  const { ordinary } = state.slot(processGuid, index);
  return ordinary?.state === 'UNCLAIMED' && !state.desired.get(processGuid)?.policy ? ordinary : undefined;
}

function isForAuction(state: State, work: Waiting): boolean {
  if (work instanceof TaskRecord) return !isHeldBack(state, work) && isDelegated(state, work);
  return isWanted(state, work) && isDelegated(state, state.desired.get(work.processGuid)!);
}

function needsIn({
  rootFs,
  placementTags,
  volumeMounts,
  memoryMb,
  diskMb,
  maxPids,
}: DesiredLRP | TaskDefinition): object {
  const drivers = volumeMounts.map(({ driver }) => driver);
  const constraint = { PlacementTags: placementTags, VolumeDrivers: drivers, RootFs: rootFs };
  return { ...constraint, MemoryMB: memoryMb, DiskMB: diskMb, MaxPids: maxPids };
}

/**
 * The bodies for the auctioneer's two routes, of those keys whose work still waits. They are made just before they are
 * sent: an auctioneer that finds no room for a task rejects it even if it runs by then, and it would run again.
 */
export function auctionRequests(state: State, keys: Iterable<string>): Record<'lrps' | 'tasks', object[]> {
  const tasks: object[] = [];
  const indices = new Map<string, number[]>();
  for (const key of keys) {
    const work = waitingAt(state, key);
    if (!work || !isForAuction(state, work)) continue;
    if (work instanceof TaskRecord)
      tasks.push({
        TaskGuid: work.taskGuid,
        Domain: work.domain,
        ...needsIn(work.message.taskDefinition!),
        ...NOT_BEGUN,
      });
    else indices.set(work.processGuid, [...(indices.get(work.processGuid) ?? []), work.index]);
  }
  const lrps = [...indices].map(([processGuid, indices]) => {
    const { message } = state.desired.get(processGuid)!;
    return { process_guid: processGuid, domain: message.domain, indices, ...needsIn(message) };
  });
  return { lrps, tasks };
}

/** Asks for an auction as soon as work waits, and again every 30 s while it does. */
export class AuctionController implements Controller {
  readonly queue = new WorkQueue('auctions');
  /** Waiting work that found no place, or that was not the auctioneer's when it was last looked at. */
  readonly #stuck = new Set<string>();
  #haveCellsChanged = false;

  constructor(state: State) {
    for (const processGuid of state.processes.keys()) this.#lookAtProcess(state, processGuid);
    for (const task of state.tasks.values())
      if (task.state === Task_State.Pending) this.queue.add(taskKey(task.taskGuid));
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'slot') {
      const [before, after] = [change.before.ordinary, change.after.ordinary];
      if (before === after || (before?.state !== 'UNCLAIMED' && after?.state !== 'UNCLAIMED')) return;
      // That is the auctioneer's answer, and asking again at once would get the same.
      const isFailure = before?.state === 'UNCLAIMED' && after?.placementError;
      if (isFailure) this.#stuck.add(slotKey(change));
      else this.queue.add(slotKey(change));
    } else if (change.kind === 'task') {
      const { before, after } = change;
      if (before?.state === Task_State.Pending || after?.state === Task_State.Pending)
        this.queue.add(taskKey((after ?? before)!.taskGuid));
    } else if (change.kind === 'desired') {
      // Instances that were left over from earlier may be wanted again.
      const { before, after } = change;
      if (after && after.instances > (before?.instances ?? 0))
        this.#lookAtProcess(state, after.processGuid, before?.instances);
    } else {
      this.#haveCellsChanged ||= isRepChange(change) || cells.owns(change) || holds.owns(change);
    }
  }

  step(state: State, { nowNs }: Context): Decision | undefined {
    if (this.#haveCellsChanged) {
      for (const key of this.#stuck) this.queue.wakeAt(key, nowNs + REP_START_NS);
      this.#stuck.clear();
      this.#haveCellsChanged = false;
    }
    const keys = this.queue.take(nowNs, SLICE);
    if (keys.length === 0) return undefined;
    const due = keys.filter((key) => this.#isDue(state, key, nowNs));
    return accept(
      [],
      due.map((work): Effect => ({ kind: 'auction', work })),
    );
  }

  #isDue(state: State, key: string, nowNs: bigint): boolean {
    const work = waitingAt(state, key);
    this.#stuck.delete(key);
    this.queue.wakeAt(key, work && nowNs + REJECTION_INTERVAL_NS);
    if (!work) return false;
    if (!isForAuction(state, work)) {
      this.#stuck.add(key);
      return false;
    }
    if (!(work instanceof TaskRecord) || work.rejectionCount === 0) return true;
    // Each auction that fails uses up one of its few retries.
    const atNs = endOfWait(work.updatedAtNs, REJECTION_INTERVAL_NS, nowNs);
    if (atNs > nowNs) this.queue.wakeAt(key, atNs);
    return atNs <= nowNs;
  }

  #lookAtProcess(state: State, processGuid: string, from = 0): void {
    const { slots, tally } = state.process(processGuid);
    if (tally.UNCLAIMED === 0) return;
    for (const [index, { ordinary }] of slots)
      if (index >= from && ordinary?.state === 'UNCLAIMED') this.queue.add(slotKey(ordinary));
  }
}
