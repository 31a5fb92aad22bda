import { cells, links } from '../../../cells/cells.js';
import type { Controller } from '../../../controller.js';
import type { Change, Context, Decision } from '../../../decision.js';
import { holds } from '../../../hold/hold.js';
import { settings } from '../../../settings/settings.js';
import type { State } from '../../../state/state.js';
import { volumeOperations } from '../../../volumes/operations.js';
import { WorkQueue } from '../../../work-queue.js';
import { apps } from '../../records.js';
import { nextChore } from './chores.js';
import { backupPlans, plansOfApp, plansThatWait } from './plans.js';
import { backupsIn } from './policy.js';
import { followSettings, noteRemovedCells, repositories } from './repository.js';
import { keepPlan } from './schedule.js';
import { isWorthSaving, noteStoreChange } from './store-changes.js';

const REPOSITORY = 'the repository';

/** Begins scheduled backups, and the repository's chores. */
export class BackupController implements Controller {
  /** By APP/SERVICE, and `REPOSITORY`. */
  readonly queue = new WorkQueue('backups');
  #hasStoreChanged = false;
  readonly #removedCells: string[] = [];

  constructor(state: State) {
    this.queue.addAll(backupPlans.all(state).keys());
    for (const app of apps.all(state).keys()) this.queue.addAll(backupsIn(state, app).keys());
    this.queue.add(REPOSITORY);
  }

  notice(change: Change, state: State): void {
    if (change.kind !== 'document') return;
    if (isWorthSaving(change)) {
      this.#hasStoreChanged = true;
      this.queue.add(REPOSITORY);
    }
    if (cells.owns(change) && !change.after) this.#removedCells.push(change.key);
    const { table, key } = change;
    if (table === apps) {
      this.queue.addAll([...backupsIn(state, key).keys(), ...plansOfApp(state, key).keys()]);
    } else if (table === backupPlans) {
      this.queue.add(key);
    } else if (volumeOperations.owns(change)) {
      if (change.after?.endedAt) this.queue.addAll([change.after.service, REPOSITORY]);
    } else if (table === settings || table === repositories || table === holds || table === links || table === cells) {
      this.queue.addAll([...plansThatWait(state, 'waits').keys(), REPOSITORY]);
    }
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (key) => {
      const followed = key === REPOSITORY ? this.#follow(state, context) : undefined;
      if (followed) return followed;
      const { decision, wakeAtNs } = key === REPOSITORY ? nextChore(state, context) : keepPlan(state, key, context);
      this.queue.wakeAt(key, wakeAtNs);
      return decision;
    });
  }

  /** One step of bringing the repository's record up to date. Its change queues the next. */
  #follow(state: State, context: Context): Decision | undefined {
    const removed = this.#removedCells.splice(0);
    const noted = (removed.length > 0 && noteRemovedCells(state, removed, context)) || followSettings(state, context);
    if (noted || !this.#hasStoreChanged) return noted;
    this.#hasStoreChanged = false;
    return noteStoreChange(state, context);
  }
}
