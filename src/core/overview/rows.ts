// Records as the dashboard's tables show them: nothing here comes from an action or the environment.
import type { LrpRow, Subject, TaskRow, WorkRow } from '../../api/overview.js';
import { Task_State } from '../../model/schemas.js';
import { ownerOf } from '../apps/process-guids.js';
import { addressOf, STATE_WORDS } from '../apps/views/status.js';
import { isCutOff } from '../cells/cut-off.js';
import { shown } from '../shown.js';
import { type DesiredRecord, type InstanceRecord, PRESENCES, type TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { isoTime } from '../time.js';
import { countsOf, unreachableByProcess } from './totals.js';

function processSubject(processGuid: string): Subject & { processGuid: string } {
  const { app, name } = ownerOf(processGuid) ?? {};
  return { app, name, processGuid };
}

function taskSubject({ taskGuid, policy }: TaskRecord): Subject & { taskGuid: string } {
  return { app: policy?.owner?.app || undefined, name: policy?.owner?.name || undefined, taskGuid };
}

export function instanceStateOf(state: State, copy: InstanceRecord): string {
  const presence = PRESENCES[copy.presence];
  if (copy.stopping) return 'stopping';
  if (presence !== 'ordinary') return presence;
  const isUnreachable = copy.state === 'RUNNING' && isCutOff(state, copy.cellId);
  return isUnreachable ? 'unreachable' : STATE_WORDS[copy.state];
}

export function instanceRow(state: State, copy: InstanceRecord): WorkRow {
  return {
    ...processSubject(copy.processGuid),
    index: copy.index,
    cellId: copy.cellId || undefined,
    state: instanceStateOf(state, copy),
    since: isoTime(copy.sinceNs),
    memoryMb: (copy.notes?.reservation ?? state.desired.get(copy.processGuid)?.needs.reservation)?.memoryMb ?? 0,
    crashes: copy.crashCount,
    address: addressOf(copy),
    reason:
      shown(
        copy.placementError ||
          copy.notes?.cause ||
          copy.message.crashReason ||
          (copy.crashCount > 0 ? 'it exited' : ''),
      ) || undefined,
  };
}

export function taskStateOf({ state, failed }: TaskRecord): string {
  if (state === Task_State.Pending) return 'waiting';
  if (state === Task_State.Running) return 'running';
  return failed ? 'failed' : 'succeeded';
}

export function taskRow(task: TaskRecord): TaskRow {
  const { failureReason, exitCode, taskDefinition } = task.message;
  return {
    ...taskSubject(task),
    domain: task.domain,
    annotation: shown(taskDefinition?.annotation ?? ''),
    cellId: task.cellId || undefined,
    state: taskStateOf(task),
    createdAt: isoTime(task.createdAtNs),
    since: isoTime(task.updatedAtNs),
    memoryMb: task.needs.reservation.memoryMb,
    exitCode,
    reason: shown(task.state === Task_State.Pending ? task.rejectionReason : failureReason) || undefined,
  };
}

export function lrpRow(
  state: State,
  { processGuid, domain, wanted, message }: DesiredRecord,
  unreachable = unreachableByProcess(state),
): LrpRow {
  return {
    ...processSubject(processGuid),
    domain,
    desired: wanted,
    instances: countsOf(state.process(processGuid).tally, unreachable.get(processGuid) ?? 0),
    memoryMb: message.memoryMb,
    diskMb: message.diskMb,
    rootfs: shown(message.rootFs),
    annotation: shown(message.annotation),
  };
}
