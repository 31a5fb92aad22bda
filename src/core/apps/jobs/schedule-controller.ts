import type { Controller } from '../../controller.js';
import type { Change, Context, Decision } from '../../decision.js';
import { holds } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { WorkQueue } from '../../work-queue.js';
import { apps, runs } from '../records.js';
import { firstDueNs, keepSchedules, timetables } from './schedules.js';

export class ScheduleController implements Controller {
  /** By app. */
  readonly queue = new WorkQueue('schedules');

  constructor(state: State) {
    this.queue.addAll([...apps.all(state).keys(), ...timetables.all(state).keys()]);
  }

  notice(change: Change, state: State): void {
    if (change.kind !== 'document') return;
    if (runs.owns(change)) {
      if (change.after?.app && change.after.endedAt) this.queue.add(change.after.app);
    } else if (holds.owns(change)) {
      this.queue.addAll(timetables.all(state).keys());
    }
    if (change.table === apps || change.table === timetables) this.queue.add(change.key);
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (name) => {
      this.queue.wakeAt(name, firstDueNs(state, name));
      return keepSchedules(state, name, context);
    });
  }
}
