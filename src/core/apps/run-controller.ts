import { Task_State } from '../../model/schemas.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision, SLICE } from '../decision.js';
import type { TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { isoTime, runs, type StoredRun } from './records.js';
import { publicRun } from './runs.js';

export const KEPT_RUNS = 10_000;

function following(run: StoredRun, task: TaskRecord | undefined, { nowNs }: Context): StoredRun {
  if (task?.state === Task_State.Pending) {
    return { ...run, state: 'waiting', reason: task.rejectionReason || undefined, cellId: undefined };
  }
  if (task?.state === Task_State.Running) return { ...run, state: 'running', reason: undefined, cellId: task.cellId };
  const { failed, failureReason, exitCode } = task?.message ?? { failed: true, failureReason: 'its task was deleted' };
  const endedAt = isoTime(task?.firstCompletedAtNs ?? nowNs);
  if (failed) return { ...publicRun(run), state: 'failed', reason: failureReason, exitCode, endedAt };
  return { ...publicRun(run), state: 'succeeded', reason: undefined, exitCode: 0, endedAt };
}

/** Copies what becomes of each run's task into the run, which outlives it, and forgets the runs that ended first. */
export class RunController implements Controller {
  readonly #changed = new Set<string>();
  /** In the order of their ending. */
  readonly #ended: Set<string>;

  constructor(state: State) {
    const all = [...runs.all(state).values()];
    const ended = all.filter(({ endedAt }) => endedAt).sort((a, b) => (a.endedAt! < b.endedAt! ? -1 : 1));
    this.#ended = new Set(ended.map(({ id }) => id));
    for (const { id, endedAt } of all) if (!endedAt) this.#changed.add(id);
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'task') {
      const { taskGuid } = (change.after ?? change.before)!;
      if (runs.get(state, taskGuid)) this.#changed.add(taskGuid);
    } else if (runs.owns(change) && change.after?.endedAt) {
      this.#ended.add(change.key);
    }
  }

  step(state: State, context: Context): Decision | undefined {
    const changes: Change[] = [];
    for (const id of this.#changed) {
      if (changes.length >= SLICE) break;
      this.#changed.delete(id);
      const run = runs.get(state, id);
      if (!run || run.endedAt) continue;
      const after = following(run, state.tasks.get(id), context);
      const same = after.state === run.state && after.reason === run.reason && after.cellId === run.cellId;
      if (!same) changes.push(runs.put(state, id, after));
    }
    for (const id of this.#ended) {
      if (this.#ended.size <= KEPT_RUNS) break;
      this.#ended.delete(id);
      changes.push(runs.put(state, id, undefined));
    }
    return changes.length > 0 ? accept(changes) : undefined;
  }
}
