import { Task_State } from '../../../model/schemas.js';
import type { Controller } from '../../controller.js';
import { accept, type Change, type Context, type Decision, SLICE, together } from '../../decision.js';
import { holds, isHeld } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { hasWaited, isoTime, nsOf } from '../../time.js';
import { WorkQueue } from '../../work-queue.js';
import { runs, type StoredRun } from '../records.js';
import { endRun, startRetry } from './runs.js';

export const KEPT_RUNS = 10_000;
/** So that a frequent job leaves room for the history of the others. */
export const KEPT_RUNS_OF_A_JOB = 200;

function follow(state: State, run: StoredRun, lastLines: string[] | undefined, context: Context): Decision {
  const task = state.tasks.get(run.id);
  const revise = (fields: Pick<StoredRun, 'state' | 'reason' | 'cellId'>): Decision => {
    const isSame = fields.state === run.state && fields.reason === run.reason && fields.cellId === run.cellId;
    return accept(isSame ? [] : [runs.put(state, run.id, { ...run, ...fields })]);
  };
  if (task?.state === Task_State.Pending)
    return revise({ state: 'waiting', reason: task.rejectionReason || undefined, cellId: undefined });
  if (task?.state === Task_State.Running) return revise({ state: 'running', reason: undefined, cellId: task.cellId });
  const { failed, failureReason, exitCode } = task?.message ?? { failed: true, failureReason: 'its task was deleted' };
  const endedAt = isoTime(task?.firstCompletedAtNs ?? context.nowNs);
  if (failed)
    return endRun(state, run, { state: 'failed', reason: failureReason, exitCode, lastLines, endedAt }, context);
  return endRun(state, run, { state: 'succeeded', reason: undefined, exitCode: 0, endedAt }, context);
}

/** Copies what becomes of each run's task into the run, which outlives it, retries it, and forgets the oldest. */
export class RunController implements Controller {
  /** By the id of a run. */
  readonly queue = new WorkQueue('runs');
  /** Of runs whose task has just ended. */
  readonly #lastLines = new Map<string, string[]>();
  /** In the order of their ending, of all and of each APP/NAME. */
  readonly #ended = new Set<string>();
  readonly #endedOf = new Map<string, Set<string>>();
  readonly #surplus = new Set<string>();

  constructor(state: State) {
    const ended = [...runs.all(state).values()].filter(({ endedAt }) => endedAt);
    for (const run of ended.sort((a, b) => (a.endedAt! < b.endedAt! ? -1 : 1))) this.#remember(run);
    this.#lookAtUnfinished(state);
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'task') {
      const { taskGuid } = (change.after ?? change.before)!;
      if (!runs.get(state, taskGuid)) return;
      if (change.outcome && !runs.get(state, taskGuid)!.endedAt)
        this.#lastLines.set(taskGuid, change.outcome.lastLines);
      this.queue.add(taskGuid);
    } else if (runs.owns(change)) {
      if (!change.after) this.#forget(change.before!);
      else if (change.after.endedAt) this.#remember(change.after);
      else if (change.after.startsAt) this.queue.add(change.key);
    } else if (holds.owns(change)) {
      this.#lookAtUnfinished(state);
    }
  }

  step(state: State, context: Context): Decision | undefined {
    const ids = this.queue.take(context.nowNs, SLICE);
    return ids.length > 0 ? together(ids.flatMap((id) => this.#decide(state, id, context) ?? [])) : undefined;
  }

  #decide(state: State, id: string, context: Context): Decision | undefined {
    const run = runs.get(state, id);
    if (run && this.#surplus.has(id)) return accept([runs.put(state, id, undefined)]);
    if (!run || run.endedAt) return undefined;
    return run.startsAt ? this.#retry(state, run, context) : follow(state, run, this.#lastLines.get(id), context);
  }

  #retry(state: State, run: StoredRun, context: Context): Decision | undefined {
    // A store that went back in time may have forgotten that it started.
    if (isHeld(state)) return undefined;
    const [sinceNs, atNs] = [nsOf(run.createdAt), nsOf(run.startsAt!)];
    if (hasWaited(sinceNs, atNs - sinceNs, context.nowNs)) return startRetry(state, run, context);
    this.queue.wakeAt(run.id, atNs);
    return undefined;
  }

  #lookAtUnfinished(state: State): void {
    for (const { id, endedAt } of runs.all(state).values()) if (!endedAt) this.queue.add(id);
  }

  #remember({ id, app, name }: StoredRun): void {
    this.#lastLines.delete(id);
    const lists: [Set<string>, number][] = [[this.#ended, KEPT_RUNS]];
    if (app) {
      const key = `${app}/${name}`;
      if (!this.#endedOf.has(key)) this.#endedOf.set(key, new Set());
      lists.push([this.#endedOf.get(key)!, KEPT_RUNS_OF_A_JOB]);
    }
    for (const [ids, limit] of lists) {
      if (ids.add(id).size <= limit) continue;
      const oldest = ids.values().next().value!;
      ids.delete(oldest);
      this.#surplus.add(oldest);
      this.queue.add(oldest);
    }
  }

  #forget({ id, app, name }: StoredRun): void {
    this.#ended.delete(id);
    this.#surplus.delete(id);
    const own = this.#endedOf.get(`${app}/${name}`);
    own?.delete(id);
    if (own?.size === 0) this.#endedOf.delete(`${app}/${name}`);
  }
}
