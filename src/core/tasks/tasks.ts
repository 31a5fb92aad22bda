import type { Outcome } from '../../api/link.js';
import { runningOnDifferentCellError, taskTransitionError } from '../../model/errors.js';
import { create } from '../../model/messages.js';
import { type Task, Task_State, type TaskDefinition } from '../../model/schemas.js';
import { accept, answering, type Context, type Decision, refuse, type Refused } from '../decision.js';
import { refuseLong, shortReason } from '../limits.js';
import { ALREADY_EXISTS, BAD_REQUEST, NOT_FOUND } from '../refusals.js';
import { TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';

export const CANCELLED = 'task was cancelled';
const MAX_RETRIES = 3;
const { Pending, Running, Completed, Resolving } = Task_State;

export interface Completion {
  readonly failed: boolean;
  readonly reason: string;
  readonly result: string;
  /** From one of skep's cells. */
  readonly outcome?: Outcome;
}

function cannotBecome(task: TaskRecord, to: Task_State): Refused {
  return { ok: false, error: taskTransitionError(task.state, to) };
}

const isUnfinished = ({ state }: TaskRecord): boolean => state === Pending || state === Running;

export function revisedTask(task: TaskRecord, fields: Partial<Task>, { nowNs }: Context): TaskRecord {
  return task.with({ updatedAt: nowNs, ...fields });
}

function complete(before: TaskRecord, { failed, reason, result, outcome }: Completion, context: Context): Decision {
  const after = before.with({
    state: Completed,
    cellId: '',
    failed,
    failureReason: shortReason(reason),
    result,
    exitCode: outcome?.exitCode,
    updatedAt: context.nowNs,
    firstCompletedAt: context.nowNs,
  });
  return accept(
    [{ kind: 'task', before, after, outcome }],
    after.callsBack ? [{ kind: 'call-back', taskGuid: after.taskGuid }] : [],
  );
}

/** Stores a task whose definition the caller has validated. */
export function desireTask(
  state: State,
  { taskGuid, domain, definition }: { taskGuid: string; domain: string; definition: TaskDefinition },
  { nowNs }: Context,
): Decision {
  // The rules of 2016 allow these, but they would make room on a cell.
  if (definition.memoryMb < 0) return refuse('InvalidRequest', 'Invalid field: memory_mb');
  if (definition.diskMb < 0) return refuse('InvalidRequest', 'Invalid field: disk_mb');
  const refusal = refuseLong({ task_guid: taskGuid, domain });
  if (refusal) return refusal;
  if (state.tasks.has(taskGuid)) return ALREADY_EXISTS;
  const task = create('Task', { taskGuid, domain, createdAt: nowNs, updatedAt: nowNs, state: Pending });
  task.taskDefinition = definition;
  return accept([{ kind: 'task', after: new TaskRecord(task) }]);
}

/** Answers whether the cell should start it, which is so at most once. */
export function startTask(state: State, taskGuid: string, cellId: string, context: Context): Decision<boolean> {
  const before = state.tasks.get(taskGuid);
  if (!before) return NOT_FOUND;
  if (before.state === Running && before.cellId === cellId) return answering(false, accept());
  if (before.state !== Pending) return cannotBecome(before, Running);
  const after = revisedTask(before, { state: Running, cellId }, context);
  return answering(true, refuseLong({ cell_id: cellId }) ?? accept([{ kind: 'task', before, after }]));
}

export function completeTask(
  state: State,
  { taskGuid, cellId }: { taskGuid: string; cellId: string },
  completion: Completion,
  context: Context,
): Decision {
  const task = state.tasks.get(taskGuid);
  if (!task) return NOT_FOUND;
  if (task.state !== Running) return cannotBecome(task, Completed);
  if (task.cellId !== cellId) return { ok: false, error: runningOnDifferentCellError(cellId, task.cellId) };
  return complete(task, completion, context);
}

export function failTask(state: State, taskGuid: string, reason: string, context: Context): Decision {
  const task = state.tasks.get(taskGuid);
  if (!task) return NOT_FOUND;
  return isUnfinished(task)
    ? complete(task, { failed: true, reason, result: '' }, context)
    : cannotBecome(task, Completed);
}

export function cancelTask(state: State, taskGuid: string, context: Context): Decision {
  return failTask(state, taskGuid, CANCELLED, context);
}

/** Sends a task that could not begin back for placement, or fails it once its retries are used. */
export function rejectTask(
  state: State,
  taskGuid: string,
  { reason, outcome }: { reason: string; outcome?: Outcome },
  context: Context,
): Decision {
  const before = state.tasks.get(taskGuid);
  if (!before) return NOT_FOUND;
  const exhausted = before.rejectionCount >= MAX_RETRIES;
  if (!isUnfinished(before)) return exhausted ? cannotBecome(before, Completed) : BAD_REQUEST;
  const rejection = { state: Pending, rejectionCount: before.rejectionCount + 1, rejectionReason: shortReason(reason) };
  const after = revisedTask(before, rejection, context);
  if (!exhausted) return accept([{ kind: 'task', before, after, outcome }]);
  const failure = complete(after, { failed: true, reason, result: '', outcome }, context);
  return failure.ok
    ? accept([{ kind: 'task', before, after, silent: true }, ...failure.changes], failure.effects)
    : failure;
}

/** Claims the right to delete a completed task, and answers it as it then is. */
export function resolveTask(state: State, taskGuid: string, context: Context): Decision<TaskRecord> {
  const before = state.tasks.get(taskGuid);
  if (!before) return NOT_FOUND;
  if (before.state !== Completed) return cannotBecome(before, Resolving);
  const after = revisedTask(before, { state: Resolving }, context);
  return answering(after, accept([{ kind: 'task', before, after }]));
}

export function deleteTask(state: State, taskGuid: string): Decision {
  const before = state.tasks.get(taskGuid);
  if (!before) return NOT_FOUND;
  return before.state === Resolving ? accept([{ kind: 'task', before }]) : cannotBecome(before, Resolving);
}
