import { cells, links } from '../../cells/cells.js';
import type { Controller } from '../../controller.js';
import type { Change, Context, Decision } from '../../decision.js';
import type { State } from '../../state/state.js';
import { SECOND_NS } from '../../time.js';
import { WorkQueue } from '../../work-queue.js';
import { imagePins } from '../images/pins.js';
import { apps, runs } from '../records.js';
import { resourceDeploys } from '../resources/records.js';
import { advanceBuild } from './phases.js';
import { builds, buildsInPhase, buildsOfApp, buildUses, isUnfinished } from './records.js';

/** Unfinished builds are polled, since the controller does not follow everything, such as room that a stop frees. */
const LOOK_AGAIN_NS = 2n * SECOND_NS;
const WATCHED = new Set([builds, cells, links, imagePins, resourceDeploys].map(({ name }) => name));

/** Begins queued builds, follows their runs, and drops those that no kept revision uses. */
export class BuildController implements Controller {
  /** By the id of a build. */
  readonly queue = new WorkQueue('builds');

  constructor(state: State) {
    this.queue.addAll(builds.all(state).keys());
  }

  notice(change: Change, state: State): void {
    if (change.kind !== 'document') return;
    if (apps.owns(change)) {
      for (const build of buildsOfApp(state, change.key).values()) if (isUnfinished(build)) this.queue.add(build.id);
    } else if (buildUses.owns(change)) {
      this.queue.addAll(buildsOfApp(state, (change.after ?? change.before)!.app).keys());
    } else if (runs.owns(change) ? change.after?.name === undefined : WATCHED.has(change.table.name)) {
      for (const phase of ['building', 'storing', 'queued']) this.queue.addAll(buildsInPhase(state, phase).keys());
    }
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (id) => {
      const build = builds.get(state, id);
      this.queue.wakeAt(id, build && isUnfinished(build) ? context.nowNs + LOOK_AGAIN_NS : undefined);
      return build && advanceBuild(state, build, context);
    });
  }
}
