import { Alarms } from '../../alarms.js';
import type { Controller } from '../../controller.js';
import type { Change, Context, Decision } from '../../decision.js';
import { holds } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { apps, runs, type StoredRun } from '../records.js';
import { firstDueNs, keepSchedules, timetables } from './schedules.js';

export class ScheduleController implements Controller {
  readonly #changedApps: Set<string>;
  readonly #alarms = new Alarms();
  /** The unfinished runs of each APP/JOB. */
  readonly #active = new Map<string, number>();

  constructor(state: State) {
    this.#changedApps = new Set([...apps.all(state).keys(), ...timetables.all(state).keys()]);
    for (const run of runs.all(state).values()) this.#count(run, 1);
  }

  notice(change: Change, state: State): void {
    if (change.kind !== 'document') return;
    if (runs.owns(change)) {
      this.#count(change.before, -1);
      this.#count(change.after, 1);
      if (change.after?.app && change.after.endedAt) this.#changedApps.add(change.after.app);
    } else if (holds.owns(change)) {
      for (const name of timetables.all(state).keys()) this.#changedApps.add(name);
    }
    if (change.table === apps || change.table === timetables) this.#changedApps.add(change.key);
  }

  step(state: State, context: Context): Decision | undefined {
    for (const name of this.#alarms.takeDue(context.nowNs)) this.#changedApps.add(name);
    for (const name of this.#changedApps) {
      this.#changedApps.delete(name);
      const decision = keepSchedules(state, name, (job) => this.#active.get(`${name}/${job}`) ?? 0, context);
      if (decision) return decision;
      this.#alarms.set(name, firstDueNs(state, name));
    }
    return undefined;
  }

  dueAtNs(): bigint | undefined {
    return this.#alarms.firstNs;
  }

  #count(run: StoredRun | undefined, sign: 1 | -1): void {
    if (!run?.app || run.endedAt) return;
    const key = `${run.app}/${run.name}`;
    const count = (this.#active.get(key) ?? 0) + sign;
    if (count > 0) this.#active.set(key, count);
    else this.#active.delete(key);
  }
}
