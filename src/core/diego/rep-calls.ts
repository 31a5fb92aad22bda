// What reps are told. Like orders to skep's own cells, the calls follow from the records.
import { type CellPresence, Task_State } from '../../model/schemas.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision, type Effect, SLICE, type TaskChange } from '../decision.js';
import { holds, isHeld } from '../hold/hold.js';
import { inheritedFrom } from '../lrps/running.js';
import { type Running, runningOf, type SlotKey } from '../lrps/transitions.js';
import { allReps, isRepChange, repOf } from '../reps/reps.js';
import { copiesIn, type InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { CANCELLED } from '../tasks/tasks.js';
import { SECOND_NS } from '../time.js';
import { WorkQueue } from '../work-queue.js';

const REPEAT_NS = 30n * SECOND_NS;

const slotKey = ({ index, processGuid }: SlotKey): string => `${index} ${processGuid}`;

function callTo({ cellId, repUrl, repAddress }: CellPresence, path: string, update?: object): Effect {
  return { kind: 'call-rep', cellId, url: repUrl || repAddress, path, update };
}

function textOf({ internalRoutes, metricTags }: Pick<Running, 'internalRoutes' | 'metricTags'>): string {
  return JSON.stringify([internalRoutes.map(({ hostname }) => hostname).sort(), Object.entries(metricTags).sort()]);
}

/** A rep that has taken an update reports the instance again, and the record then agrees with its LRP. */
function updateFor(state: State, copy: InstanceRecord): object | undefined {
  const { processGuid, index, domain, instanceGuid } = copy;
  const desired = state.desired.get(processGuid);
  if (!desired || copy.state !== 'RUNNING' || copy !== state.slot(processGuid, index).ordinary) return undefined;
  const wanted = inheritedFrom(desired.message, copy);
  if (textOf(wanted) === textOf(runningOf(copy))) return undefined;
  return {
    instance_guid: instanceGuid,
    process_guid: processGuid,
    index,
    domain,
    internal_routes: wanted.internalRoutes.map(({ hostname }) => ({ hostname })),
    metric_tags: wanted.metricTags,
  };
}

function callsAbout(state: State, copy: InstanceRecord): Effect[] {
  const rep = repOf(state, copy.cellId);
  if (!rep) return [];
  const path = `lrps/${encodeURIComponent(copy.processGuid)}/instances/${encodeURIComponent(copy.instanceGuid)}`;
  if (copy.stopping) return isHeld(state) ? [] : [callTo(rep, `/v1/${path}/stop`)];
  const update = updateFor(state, copy);
  return update ? [callTo(rep, `/v2/${path}`, update)] : [];
}

/** This one is not repeated: within 30 s a rep finds out by itself that a task is over. */
function cancellationsIn(state: State, { before, after }: TaskChange): Effect[] {
  const rep = before?.state === Task_State.Running && repOf(state, before.cellId);
  if (!rep || !after?.failed || after.message.failureReason !== CANCELLED || isHeld(state)) return [];
  return [callTo(rep, `/v1/tasks/${encodeURIComponent(after.taskGuid)}/cancel`)];
}

/** Tells reps to stop, update and cancel. A stop or an update is repeated every 30 s until the record shows it. */
export class RepCallController implements Controller {
  readonly queue = new WorkQueue('calls to reps');
  readonly #cancellations: Effect[] = [];

  constructor(state: State) {
    for (const { cellId } of allReps(state)) this.#lookAtCell(state, cellId);
  }

  notice(change: Change, state: State): void {
    const isOnRep = ({ cellId }: InstanceRecord): boolean => repOf(state, cellId) !== undefined;
    if (change.kind === 'slot') {
      const known = copiesIn(change.before);
      if (copiesIn(change.after).some((copy) => !known.includes(copy) && isOnRep(copy)))
        this.queue.add(slotKey(change));
    } else if (change.kind === 'task') {
      this.#cancellations.push(...cancellationsIn(state, change));
    } else if (change.kind === 'desired') {
      for (const { ordinary } of change.after ? state.process(change.after.processGuid).slots.values() : [])
        if (ordinary && isOnRep(ordinary)) this.queue.add(slotKey(ordinary));
    } else if (isRepChange(change)) {
      this.#lookAtCell(state, change.key);
    } else if (holds.owns(change)) {
      for (const { cellId } of allReps(state)) this.#lookAtCell(state, cellId);
    }
  }

  step(state: State, { nowNs }: Context): Decision | undefined {
    if (this.#cancellations.length > 0) return accept([], this.#cancellations.splice(0));
    const keys = this.queue.take(nowNs, SLICE);
    if (keys.length === 0) return undefined;
    const effects = keys.flatMap((key) => {
      const slot = state.slot(key.slice(key.indexOf(' ') + 1), parseInt(key));
      const calls = copiesIn(slot).flatMap((copy) => callsAbout(state, copy));
      this.queue.wakeAt(key, calls.length > 0 ? nowNs + REPEAT_NS : undefined);
      return calls;
    });
    return accept([], effects);
  }

  #lookAtCell(state: State, cellId: string): void {
    for (const copy of state.ledger(cellId).instances) this.queue.add(slotKey(copy));
  }
}
