// What reps are told. Like orders to skep's own cells, the calls follow from the records.
import { type CellPresence, Task_State } from '../../model/schemas.js';
import type { Controller } from '../controller.js';
import {
  accept,
  type Change,
  type Context,
  type Decision,
  type DesiredChange,
  type Effect,
  SLICE,
  type TaskChange,
} from '../decision.js';
import { holds, isHeld } from '../hold/hold.js';
import { inheritedFrom } from '../lrps/running.js';
import { type Running, runningOf } from '../lrps/transitions.js';
import { allReps, isRepChange, repOf } from '../reps/reps.js';
import { copiesIn, type InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { CANCELLED } from '../tasks/tasks.js';
import { SECOND_NS } from '../time.js';
import { parseSlotKey, slotKey } from '../work-keys.js';
import { WorkQueue } from '../work-queue.js';

const REPEAT_STOP_NS = 30n * SECOND_NS;
/** A rep reports an update only at its next round, which may be 30 s away. */
const REPEAT_UPDATE_NS = 60n * SECOND_NS;
/** A rep fills these in where an LRP has none. */
const ADDED_TAGS = ['source_id', 'instance_id'];

function callTo({ cellId, repUrl, repAddress }: CellPresence, path: string, update?: object): Effect {
  return { kind: 'call-rep', cellId, url: repUrl || repAddress, path, update };
}

type Inherited = Pick<Running, 'internalRoutes' | 'metricTags'>;

const hostnamesIn = ({ internalRoutes }: Inherited): string[] => internalRoutes.map(({ hostname }) => hostname).sort();

function hasTags({ metricTags: reported }: Inherited, { metricTags: wanted }: Inherited): boolean {
  return (
    Object.entries(wanted).every(([name, value]) => reported[name] === value) &&
    Object.keys(reported).every((name) => Object.hasOwn(wanted, name) || ADDED_TAGS.includes(name))
  );
}

function changesInheritance({ before, after }: DesiredChange, copy: InstanceRecord): boolean {
  const [was, is] = [before, after].map((lrp) => JSON.stringify(inheritedFrom(lrp?.message, copy)));
  return !before || was !== is;
}

/** It holds only the part that differs, since a rep makes new certificates whenever it is given routes. */
function updateFor(state: State, copy: InstanceRecord): object | undefined {
  const { processGuid, index, domain, instanceGuid } = copy;
  const desired = state.desired.get(processGuid);
  if (!desired || copy.state !== 'RUNNING' || copy !== state.slot(processGuid, index).ordinary) return undefined;
  const [reported, wanted] = [runningOf(copy), inheritedFrom(desired.message, copy)];
  const hasRoutes = hostnamesIn(reported).join() === hostnamesIn(wanted).join();
  const update = {
    internal_routes: hasRoutes ? null : wanted.internalRoutes.map(({ hostname }) => ({ hostname })),
    metric_tags: hasTags(reported, wanted) ? null : wanted.metricTags,
  };
  if (!update.internal_routes && !update.metric_tags) return undefined;
  return { instance_guid: instanceGuid, process_guid: processGuid, index, domain, ...update };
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

/** Tells reps to stop, update and cancel. A stop or an update is repeated until the record shows it. */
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
      const slots = change.after ? state.process(change.after.processGuid).slots.values() : [];
      const copies = [...slots].flatMap(({ ordinary }) => (ordinary && isOnRep(ordinary) ? ordinary : []));
      if (copies[0] && changesInheritance(change, copies[0])) this.queue.addAll(copies.map(slotKey));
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
      const { processGuid, index } = parseSlotKey(key);
      const slot = state.slot(processGuid, index);
      const calls = copiesIn(slot).flatMap((copy) => callsAbout(state, copy));
      const pauseNs = copiesIn(slot).some(({ stopping }) => stopping) ? REPEAT_STOP_NS : REPEAT_UPDATE_NS;
      this.queue.wakeAt(key, calls.length > 0 ? nowNs + pauseNs : undefined);
      return calls;
    });
    return accept([], effects);
  }

  #lookAtCell(state: State, cellId: string): void {
    for (const copy of state.ledger(cellId).instances) this.queue.add(slotKey(copy));
  }
}
