import { Task_State } from '../../model/schemas.js';
import { isMissing } from '../cells/cells.js';
import { accept, type Context, type Decide, type Decision, type Effect, inSlices } from '../decision.js';
import { isHeldBack } from '../hold/hold.js';
import type { State } from '../state/state.js';
import { failTask, revisedTask } from '../tasks/tasks.js';
import { hasWaited, MINUTE_NS, SECOND_NS } from '../time.js';

export interface TaskLimits {
  /** How long a task is left alone before its callback is tried again. */
  readonly kickNs: bigint;
  readonly expirePendingNs: bigint;
  readonly expireCompletedNs: bigint;
}

export const DEFAULT_TASK_LIMITS: TaskLimits = {
  kickNs: 30n * SECOND_NS,
  expirePendingNs: 30n * MINUTE_NS,
  expireCompletedNs: 2n * MINUTE_NS,
};

export function convergeTask(state: State, taskGuid: string, limits: TaskLimits, context: Context): Decision {
  const { nowNs } = context;
  const task = state.tasks.get(taskGuid);
  if (!task) return accept();
  if (task.state === Task_State.Pending) {
    const expired =
      !task.policy?.waitForRoom && !isHeldBack(state, task) && nowNs - task.createdAtNs >= limits.expirePendingNs;
    return expired ? failTask(state, taskGuid, 'not started within time limit', context) : accept();
  }
  if (task.state === Task_State.Running) {
    return isMissing(state, task.cellId)
      ? failTask(state, taskGuid, 'cell disappeared before completion', context)
      : accept();
  }
  if (nowNs - task.firstCompletedAtNs >= limits.expireCompletedNs) return accept([{ kind: 'task', before: task }]);
  if (!hasWaited(task.updatedAtNs, limits.kickNs, nowNs)) return accept();
  const callBack: Effect[] = task.callsBack ? [{ kind: 'call-back', taskGuid }] : [];
  if (task.state === Task_State.Completed) return accept([], callBack);
  // Whoever was resolving it has given up.
  return accept(
    [{ kind: 'task', before: task, after: revisedTask(task, { state: Task_State.Completed }, context) }],
    callBack,
  );
}

/** One pass over every task. Pending ones need no push here: placement keeps trying them. */
export function convergeTasks(limits: TaskLimits): Decide {
  return (stateNow, contextNow) =>
    inSlices([...stateNow.tasks.keys()], (state, taskGuid, context) => convergeTask(state, taskGuid, limits, context))(
      stateNow,
      contextNow,
    );
}
