// What the server makes of one container that a cell reports.
import type { Outcome, Report } from '../../api/link.js';
import { create, decoderOf, skimmer } from '../../model/messages.js';
import { ActualLRP_Presence, ActualLRPNetInfo_PreferredAddress, Task_State } from '../../model/schemas.js';
import { concealed } from '../apps/values/conceal.js';
import { cells } from '../cells/cells.js';
import { accept, type Context, type Decision, together } from '../decision.js';
import { isFresh } from '../domains.js';
import { isHeld } from '../hold/hold.js';
import { changeSlot, crashInstance, isWanted, replacementFor, retired, startInstance } from '../lrps/instances.js';
import { inheritedFrom } from '../lrps/running.js';
import {
  copyHeldBy,
  type Holder,
  isHeldBy,
  type LrpKey,
  type Running,
  started,
  without,
  withPresence,
} from '../lrps/transitions.js';
import { Bidder } from '../placement/bidder.js';
import { mayServeFrom, unbindNewVolumes } from '../placement/volumes.js';
import { unpackBriefly } from '../state/bytes.js';
import { NOTHING_RESERVED } from '../state/needs.js';
import type { InstanceRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { completeTask, rejectTask } from '../tasks/tasks.js';
import { fencedInstances, liftFences } from '../volumes/fenced.js';
import { order } from './orders.js';

type RunningReport = Extract<Report, { state: 'running' }>;

const inheritedIn = decoderOf('DesiredLRP', ['routes', 'metricTags']);
const skimAddress = skimmer('ActualLRP', ['actualLrpNetInfo']);

const tell = (cellId: string, kind: 'stop' | 'unrouted' | 'forget', id: string): Decision =>
  accept([], [order(cellId, { kind, id })]);

/**
 * A report that no record expects is usually older than the order to stop that container. Only in an inventory does it
 * show a survivor, which is then adopted if its index is vacant and its cell has room for it.
 */
export function handleReport(
  state: State,
  { cellId, inInventory }: { cellId: string; inInventory: boolean },
  received: Report,
  context: Context,
): Decision {
  const report = concealed(state, received);
  const { subject } = report;
  if (subject.kind === 'task') return handleTaskReport(state, cellId, subject.taskGuid, report, context);
  const holder = { instanceGuid: report.id, cellId };
  const own = copyHeldBy(state.slot(subject.processGuid, subject.index), holder);
  if (report.state === 'completed') {
    const ending = own ? endInstance(state, own, report.outcome, context) : accept();
    return together([ending, liftFences(state, cellId, (id) => id === report.id), tell(cellId, 'forget', report.id)]);
  }
  if (own && !own.stopping) {
    if (report.state !== 'running') return accept();
    return together([
      keepRunning(state, own, report, context),
      report.failing ? tell(cellId, 'unrouted', report.id) : accept(),
    ]);
  }
  const adoption = !own && inInventory && report.state === 'running' && adopt(state, subject, holder, report, context);
  return adoption && adoption.ok ? adoption : tell(cellId, 'stop', report.id);
}

export function isExpectedTask(task: TaskRecord | undefined, cellId: string, { id }: Report): boolean {
  return task?.state === Task_State.Running && task.cellId === cellId && task.containerId === id;
}

function handleTaskReport(state: State, cellId: string, taskGuid: string, report: Report, context: Context): Decision {
  const task = state.tasks.get(taskGuid);
  const expected = isExpectedTask(task, cellId, report);
  if (report.state !== 'completed') return expected ? accept() : tell(cellId, 'stop', report.id);
  const forget = tell(cellId, 'forget', report.id);
  if (!expected) return forget;
  const { outcome } = report;
  const ending =
    outcome.failed && outcome.retryable
      ? rejectTask(state, taskGuid, { reason: outcome.reason, outcome }, context)
      : completeTask(state, { taskGuid, cellId }, { ...outcome, outcome }, context);
  return together([ending, forget]);
}

function endInstance(state: State, own: InstanceRecord, outcome: Outcome, context: Context): Decision {
  if (outcome.cellFault !== undefined) {
    const dropped = dropCopy(state, own, context, `${own.cellId} could not create it: ${outcome.cellFault}`);
    return together([dropped, accept(outcome.retryable ? unbindNewVolumes(state, own) : [])]);
  }
  const isCrash = own.presence === ActualLRP_Presence.ORDINARY && !outcome.stopped && !own.stopping;
  return isCrash
    ? crashInstance(state, own, own, { reason: outcome.reason, outcome }, context)
    : dropCopy(state, own, context, `it was stopped on ${own.cellId}`);
}

/** Deletes the record of a container that is gone, and fills the index again if it is still wanted. */
export function dropCopy(state: State, copy: InstanceRecord, context: Context, cause: string): Decision {
  const rest = without(state.slot(copy.processGuid, copy.index), copy);
  return changeSlot(state, copy, { ...rest, ordinary: rest.ordinary ?? replacementFor(state, copy, context, cause) });
}

function runningFrom(state: State, key: LrpKey, holder: Holder, { network, routable }: RunningReport): Running {
  const desired = state.desired.get(key.processGuid);
  const { internalRoutes, metricTags } = inheritedFrom(desired && inheritedIn(unpackBriefly(desired.bytes)), {
    index: key.index,
    instanceGuid: holder.instanceGuid,
  });
  const { address, instanceAddress, ports } = network;
  const preferredAddress = ActualLRPNetInfo_PreferredAddress.HOST;
  const netInfo = create('ActualLRPNetInfo', { address, instanceAddress, ports, preferredAddress });
  const availabilityZone = cells.get(state, holder.cellId)?.description.zone ?? '';
  return { netInfo, internalRoutes, metricTags, routable, availabilityZone };
}

/** A power cut may leave a cell with only the order of an instance that ran. It then starts it anew, on other ports. */
function isAt(copy: InstanceRecord, { address, instanceAddress, ports }: RunningReport['network']): boolean {
  const known = skimAddress(unpackBriefly(copy.bytes)).actualLrpNetInfo;
  return (
    known?.address === address &&
    known.instanceAddress === instanceAddress &&
    ports.every(({ hostPort }, at) => known.ports[at]?.hostPort === hostPort)
  );
}

const isRecorded = (own: InstanceRecord, { routable, network }: RunningReport): boolean =>
  own.state === 'RUNNING' && own.routable === routable && isAt(own, network);

/**
 * Whether the report agrees with the record, as most in an inventory do. The instance must be alone in its slot, so
 * that no other report can change that.
 */
export function tellsNothing(state: State, cellId: string, report: Report): boolean {
  if (report.subject.kind !== 'instance' || report.state !== 'running' || report.failing) return false;
  const { ordinary, evacuating, suspect } = state.slot(report.subject.processGuid, report.subject.index);
  if (!ordinary || ordinary.stopping || evacuating || suspect) return false;
  return isHeldBy(ordinary, { instanceGuid: report.id, cellId }) && isRecorded(ordinary, report);
}

function keepRunning(state: State, own: InstanceRecord, report: RunningReport, context: Context): Decision {
  if (isRecorded(own, report)) return accept();
  const slot = state.slot(own.processGuid, own.index);
  const holder = { instanceGuid: own.instanceGuid, cellId: own.cellId };
  const copy = started(state, own, holder, runningFrom(state, own, holder, report), context);
  if (own !== slot.ordinary)
    return changeSlot(state, own, { ...slot, [own === slot.suspect ? 'suspect' : 'evacuating']: copy });
  // An evacuating copy goes on serving until its replacement can.
  const evacuating = slot.evacuating && copy.routable ? retired(state, slot.evacuating, context) : slot.evacuating;
  return changeSlot(state, own, { ordinary: copy, evacuating });
}

function adopt(
  state: State,
  key: LrpKey,
  holder: Holder,
  report: RunningReport,
  context: Context,
): Decision | undefined {
  if (!isWanted(state, key) && isFresh(state, key.domain, context.nowNs)) return undefined;
  // No cell may push aside a copy that another was given.
  const { ordinary, evacuating } = state.slot(key.processGuid, key.index);
  if (evacuating || ordinary?.cellId) return undefined;
  const [cell, needs] = [cells.get(state, holder.cellId), state.desired.get(key.processGuid)?.needsAt(key.index)];
  if ((needs?.cellId ?? holder.cellId) !== holder.cellId) return undefined;
  if (fencedInstances.get(state, holder.instanceGuid) ?? (cell && needs && !mayServeFrom(state, cell, needs)))
    return undefined;
  // Without a record, its room may have been given away. On hold it is the records that are in doubt.
  if (!isHeld(state) && !hasRoomFor(state, holder.cellId, key)) return undefined;
  return startInstance(state, key, holder, runningFrom(state, key, holder, report), context);
}

function hasRoomFor(state: State, cellId: string, { processGuid }: LrpKey): boolean {
  const reservation = state.desired.get(processGuid)?.needs.reservation ?? NOTHING_RESERVED;
  const cell = cells.get(state, cellId);
  return cell !== undefined && new Bidder(state, cell).hasRoomFor(reservation);
}

/** Its cell is back and still has it, so the replacement, which does not run yet, is not needed. */
export function reinstateSuspect(state: State, suspect: InstanceRecord): Decision {
  const slot = state.slot(suspect.processGuid, suspect.index);
  if (slot.suspect !== suspect) return accept();
  const ordinary = withPresence(suspect, ActualLRP_Presence.ORDINARY);
  return changeSlot(state, suspect, { ordinary, evacuating: slot.evacuating });
}
