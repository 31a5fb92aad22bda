import { Task_State } from '../../../model/schemas.js';
import { Alarms } from '../../alarms.js';
import type { Controller } from '../../controller.js';
import { accept, type Change, type Context, type Decision, SLICE, together } from '../../decision.js';
import { holds, isHeld } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { isoTime, MILLISECOND_NS } from '../../time.js';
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
  /** With the last lines of those that have just ended. */
  readonly #changed = new Map<string, string[] | undefined>();
  readonly #retries = new Alarms();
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
      if (runs.get(state, taskGuid))
        this.#changed.set(taskGuid, change.outcome?.lastLines ?? this.#changed.get(taskGuid));
    } else if (runs.owns(change)) {
      if (!change.after) this.#forget(change.before!);
      else if (change.after.endedAt) this.#remember(change.after);
      else if (change.after.startsAt) this.#changed.set(change.key, undefined);
    } else if (holds.owns(change)) {
      this.#lookAtUnfinished(state);
    }
  }

  step(state: State, context: Context): Decision | undefined {
    for (const id of this.#retries.takeDue(context.nowNs)) this.#changed.set(id, undefined);
    const decisions: Decision[] = [];
    for (const [id, lastLines] of this.#changed) {
      if (decisions.length >= SLICE) break;
      this.#changed.delete(id);
      const run = runs.get(state, id);
      if (!run || run.endedAt) continue;
      const decision = run.startsAt ? this.#retry(state, run, context) : follow(state, run, lastLines, context);
      if (decision?.ok && decision.changes.length > 0) decisions.push(decision);
    }
    for (const id of this.#surplus) decisions.push(accept([runs.put(state, id, undefined)]));
    this.#surplus.clear();
    return decisions.length > 0 ? together(decisions) : undefined;
  }

  dueAtNs(): bigint | undefined {
    return this.#retries.firstNs;
  }

  #retry(state: State, run: StoredRun, context: Context): Decision | undefined {
    const atNs = BigInt(Date.parse(run.startsAt!)) * MILLISECOND_NS;
    // A store that went back in time may have forgotten that it started.
    if (isHeld(state)) return undefined;
    if (atNs <= context.nowNs) return startRetry(state, run, context);
    this.#retries.set(run.id, atNs);
    return undefined;
  }

  #lookAtUnfinished(state: State): void {
    for (const { id, endedAt } of runs.all(state).values()) if (!endedAt) this.#changed.set(id, this.#changed.get(id));
  }

  #remember({ id, app, name }: StoredRun): void {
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
    }
  }

  #forget({ id, app, name }: StoredRun): void {
    this.#ended.delete(id);
    const own = this.#endedOf.get(`${app}/${name}`);
    own?.delete(id);
    if (own?.size === 0) this.#endedOf.delete(`${app}/${name}`);
  }
}
