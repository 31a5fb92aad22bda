import type { Crash } from '../../api/apps/status.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision, type SlotChange } from '../decision.js';
import type { State } from '../state/state.js';
import { ownerOf } from './process-guids.js';
import { type App, apps, crashes, isoTime } from './records.js';
import { completed, failed, probationOf } from './rollout.js';
import { saveApp } from './save.js';

function crashIn({ index, before, after, crash }: SlotChange, service: string): Crash {
  const { message, sinceNs } = after.ordinary!;
  const { exitCode, lastLines = [] } = crash?.outcome ?? {};
  const cellId = before.ordinary!.cellId;
  return { service, index, cellId, time: isoTime(sinceNs), reason: message.crashReason, exitCode, lastLines };
}

/** Ends deploys, records crashes, and puts back an app's LRPs if they are changed through the BBS API. */
export class RolloutController implements Controller {
  readonly #changedApps = new Set<string>();
  /** The latest crash of each process guid that is not yet stored. */
  readonly #crashes = new Map<string, Crash>();
  /** For each app whose incoming instances all run: when they will have run for long enough. */
  readonly #provenAtNs = new Map<string, bigint>();

  constructor(state: State) {
    for (const name of apps.all(state).keys()) this.#changedApps.add(name);
  }

  notice(change: Change, state: State): void {
    if (apps.owns(change)) {
      // What is incoming may be something else now.
      this.#provenAtNs.delete(change.key);
      this.#changedApps.add(change.key);
    } else if (change.kind === 'slot' || change.kind === 'desired') {
      const { processGuid } = change.kind === 'slot' ? change : (change.after ?? change.before)!;
      const owner = ownerOf(processGuid);
      if (!owner || !apps.get(state, owner.app)) return;
      this.#changedApps.add(owner.app);
      if (change.kind === 'slot' && change.crash) this.#crashes.set(processGuid, crashIn(change, owner.name));
    }
  }

  step(state: State, context: Context): Decision | undefined {
    for (const [processGuid, crash] of this.#crashes) {
      this.#crashes.delete(processGuid);
      const app = apps.get(state, ownerOf(processGuid)!.app);
      const role = app?.lrps.find((lrp) => lrp.processGuid === processGuid)?.role;
      if (role === 'incoming') return saveApp(state, failed(app!, crash), context);
      if (role === 'serving') return accept([crashes.put(state, processGuid, crash)]);
    }
    for (const [name, atNs] of this.#provenAtNs) if (atNs <= context.nowNs) this.#changedApps.add(name);
    for (const name of this.#changedApps) {
      this.#changedApps.delete(name);
      const app = apps.get(state, name);
      const decision =
        app && saveApp(state, this.#isProven(state, app, context) ? completed(state, app) : app, context);
      if (decision && (!decision.ok || decision.changes.length > 0)) return decision;
    }
    return undefined;
  }

  dueAtNs(): bigint | undefined {
    let first: bigint | undefined;
    for (const atNs of this.#provenAtNs.values()) if (first === undefined || atNs < first) first = atNs;
    return first;
  }

  #isProven(state: State, app: App, { nowNs }: Context): boolean {
    const probationNs = probationOf(state, app);
    const atNs = probationNs === undefined ? undefined : (this.#provenAtNs.get(app.name) ?? nowNs + probationNs);
    if (atNs === undefined || atNs <= nowNs) this.#provenAtNs.delete(app.name);
    else this.#provenAtNs.set(app.name, atNs);
    return atNs !== undefined && atNs <= nowNs;
  }
}
