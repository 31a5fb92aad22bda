import type { Crash } from '../../../api/apps/status.js';
import { cells } from '../../cells/cells.js';
import type { Controller } from '../../controller.js';
import {
  accept,
  type Change,
  type Context,
  type Decision,
  type DocumentChange,
  type SlotChange,
} from '../../decision.js';
import { holds } from '../../hold/hold.js';
import { nodes } from '../../nodes/nodes.js';
import { copiesIn } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { WorkQueue } from '../../work-queue.js';
import { saveApp } from '../deploy/save.js';
import { ownerOf } from '../process-guids.js';
import { type App, apps, appsByScaling, crashes, isPreparing, runs } from '../records.js';
import { advance } from './advance.js';
import { deadlineOf } from './deadline.js';
import { failed } from './endings.js';
import { Stalls } from './stalls.js';
import { isPaused } from './waits.js';

function crashIn({ index, before, after, crash }: SlotChange, service: string): Crash {
  const { message, sinceNs } = after.ordinary!;
  const { exitCode, lastLines = [] } = crash?.outcome ?? {};
  const cellId = before.ordinary!.cellId;
  return { service, index, cellId, time: isoTime(sinceNs), reason: message.crashReason, exitCode, lastLines };
}

function wasOnDrainedCell(state: State, change: Change): boolean {
  const isDrained = (work?: { cellId: string }): boolean => Boolean(work && cells.get(state, work.cellId)?.drain);
  if (change.kind === 'slot') return copiesIn(change.before).some(isDrained);
  return change.kind === 'task' && isDrained(change.before);
}

/** Carries deploys out, records crashes, and puts back an app's LRPs if they are changed through the BBS API. */
export class RolloutController implements Controller {
  /** By app. */
  readonly queue = new WorkQueue('rollouts');
  /** Apps that wait for something that any document might bring. */
  readonly #blockedApps = new Set<string>();
  /** By app, the latest crash of each process guid that is not yet stored. */
  readonly #crashes = new Map<string, Map<string, Crash>>();
  readonly #stalls = new Stalls();

  constructor(state: State) {
    for (const name of apps.all(state).keys()) this.queue.add(name);
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'document') return this.#noticeDocument(change, state);
    // A per-cell instance waits for the other work to leave a drained cell.
    if (wasOnDrainedCell(state, change)) this.queue.addAll(appsByScaling(state, 'per-cell').keys());
    if (change.kind === 'task') return;
    const { processGuid } = change.kind === 'slot' ? change : (change.after ?? change.before)!;
    const owner = ownerOf(processGuid);
    if (!owner || !apps.get(state, owner.app)) return;
    this.queue.add(owner.app);
    if (change.kind !== 'slot' || !change.crash) return;
    const known = this.#crashes.get(owner.app) ?? new Map<string, Crash>();
    this.#crashes.set(owner.app, known.set(processGuid, crashIn(change, owner.name)));
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (name) => {
      this.#blockedApps.delete(name);
      const app = apps.get(state, name);
      const decision =
        this.#recordCrash(state, name, context) ??
        (app ? this.#decideFor(state, app, context) : this.#stalls.clear(state, name));
      // It may have more to do, and not every decision changes its document.
      if (decision) this.queue.add(name);
      return decision;
    });
  }

  #recordCrash(state: State, name: string, context: Context): Decision | undefined {
    const [app, noticed] = [apps.get(state, name), this.#crashes.get(name)];
    for (const [processGuid, crash] of noticed ?? []) {
      noticed!.delete(processGuid);
      const role = app?.lrps.find((lrp) => lrp.processGuid === processGuid)?.role;
      if (role === 'serving') return accept([crashes.put(state, processGuid, crash)]);
      // What is incoming while a revision is prepared belongs to the one before.
      if (role === 'incoming' && !isPreparing(app!)) return saveApp(state, failed(app!, { crash }), context);
    }
    this.#crashes.delete(name);
    return undefined;
  }

  #noticeDocument(change: DocumentChange, state: State): void {
    for (const name of this.#blockedApps) this.queue.add(name);
    this.#blockedApps.clear();
    if (cells.owns(change) || nodes.owns(change)) this.queue.addAll(appsByScaling(state, 'per-cell').keys());
    if (change.table === apps) this.queue.add(change.key);
    if (change.table === holds) for (const name of apps.all(state).keys()) this.queue.add(name);
    if (runs.owns(change) && change.after?.trigger === 'deploy') this.queue.add(change.after.app!);
  }

  #decideFor(state: State, app: App, context: Context): Decision | undefined {
    const { decision, wakeAtNs, isBlocked, progress } = isPaused(state, app) ? {} : advance(state, app, context);
    if (decision) return decision;
    if (isBlocked) this.#blockedApps.add(app.name);
    this.queue.wakeAt(app.name, wakeAtNs);
    const deadline = progress === undefined ? undefined : deadlineOf(state, app);
    if (progress === undefined || !deadline) return this.#stalls.clear(state, app.name);

    const stall = this.#stalls.look(state, app, progress, deadline.ms, context.nowNs);
    if (stall.isOverdue) return saveApp(state, failed(app, deadline.failure()), context);
    this.queue.wakeAt(app.name, stall.wakeAtNs);
    return stall.decision;
  }
}
