import { apps, runs } from '../../core/apps/records.js';
import { deletable } from '../../core/apps/resources/deletion.js';
import { endDeploy, flagInterrupted, isOvertaken } from '../../core/apps/resources/deploy.js';
import { resourceDeploys, resources } from '../../core/apps/resources/records.js';
import type { Change } from '../../core/decision.js';
import { holds } from '../../core/hold/hold.js';
import type { State } from '../../core/state/state.js';
import { sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/errors.js';
import { within } from '../../plugin/host/within.js';
import type { ServerParts } from '../parts.js';
import type { ProviderPackages } from '../providers/packages.js';
import type { Job } from './jobs.js';
import type { Journals } from './journal.js';
import type { PluginOptions } from './plugin-options.js';

/** Apps whose plugins run at once. */
const MAX_JOBS = 64;
/** More than a plugin gets to stop. */
const STOP_PATIENCE_MS = 8000;
const PAUSE_AFTER_FAULT_MS = 5000;

interface Running {
  /** Absent while it deletes. */
  readonly deployId?: string;
  readonly stopping: AbortController;
  readonly ended: Promise<void>;
}

/** Does the work on resources that the state asks for: one job at a time for an app, and apps side by side. */
export class ResourceWorker {
  /** The apps that have work, now or once something has stopped. */
  readonly #watched = new Set<string>();
  readonly #busy = new Map<string, Running>();
  #isStopping = false;
  #serving = new AbortController();

  constructor(
    private readonly parts: ServerParts & { plugins?: PluginOptions; packages?: ProviderPackages; journals: Journals },
  ) {
    parts.engine.listen({
      serving: () => this.#begin(),
      interrupted: () => {
        this.#serving.abort();
        for (const { stopping } of this.#busy.values()) stopping.abort();
      },
      committed: (applied) => {
        let matters = false;
        for (const { changes } of applied) for (const change of changes) matters = this.#notice(change) || matters;
        if (matters) this.#look();
      },
    });
  }

  /** For when a record that it is deleting has been forgotten. The other deletes are taken up again. */
  stopDeleting(app: string): void {
    const running = this.#busy.get(app);
    if (running?.deployId === undefined) running?.stopping.abort(new Error('a resource was forgotten'));
  }

  /** Stops the providers, and waits until what they have half made is recorded. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    const running = [...this.#busy.values()];
    for (const { stopping } of running) stopping.abort(new Error('the server stopped'));
    if (running.length > 0) await within(STOP_PATIENCE_MS, Promise.all(running.map(({ ended }) => ended)));
  }

  #begin(): void {
    const { engine } = this.parts;
    this.#serving = new AbortController();
    const state = engine.peek();
    for (const app of resourceDeploys.all(state).keys()) this.#watched.add(app);
    for (const { app } of resources.all(state).values()) this.#watched.add(app);
    if (this.#watched.size === 0) return;
    engine.submit(flagInterrupted);
    this.#look();
  }

  #notice(change: Change): boolean {
    if (change.kind !== 'document') return false;
    if (resources.owns(change) || resourceDeploys.owns(change)) {
      this.#watched.add(change.key.split('/')[0]!);
      return true;
    }
    return this.#watched.size > 0 && (apps.owns(change) || runs.owns(change) || holds.owns(change));
  }

  #look(): void {
    const { engine } = this.parts;
    if (!engine.isServing || this.#isStopping) return;
    const state = engine.peek();
    for (const [app, { deployId, stopping }] of this.#busy)
      if (isOvertaken(state, app, deployId)) stopping.abort(new Error('a later command took over'));
    const deleting = new Set(
      [...resources.all(state).values()].filter(({ unwanted }) => unwanted?.due).map(({ app }) => app),
    );
    for (const app of this.#watched) {
      if (this.#busy.has(app)) continue;
      if (!deleting.has(app) && resourceDeploys.get(state, app)?.state !== 'pending') this.#watched.delete(app);
      else if (this.#busy.size < MAX_JOBS) this.#start(state, app);
    }
  }

  #start(state: State, app: string): void {
    const { engine, plugins, packages, logger, journals } = this.parts;
    const stopping = new AbortController();
    const job: Job = { app, engine, plugins, packages, logger, signal: this.#serving.signal, stopped: stopping.signal };
    const deploy = resourceDeploys.get(state, app);
    const pending = deploy?.state === 'pending' ? deploy : undefined;
    const unwanted = pending ? [] : deletable(state, app);
    if (!pending && unwanted.length === 0) return;
    const ended = import('./jobs.js')
      .then((jobs) =>
        pending ? jobs.deploy(job, pending, journals.writerFor(pending.id)) : jobs.remove(job, unwanted),
      )
      .catch((error: unknown) => this.#giveUp(job, pending?.id, error))
      .finally(() => {
        this.#busy.delete(app);
        this.#look();
      });
    this.#busy.set(app, { deployId: pending?.id, stopping, ended });
  }

  async #giveUp({ app, signal, stopped }: Job, deployId: string | undefined, error: unknown): Promise<void> {
    const { engine, logger, clock } = this.parts;
    if (signal.aborted || stopped?.aborted) return;
    logger.error({ app, cause: (error as Error).stack }, 'the work on resources has failed');
    if (deployId) engine.submit((state) => endDeploy(state, app, deployId, messageOf(error)));
    await sleep(clock, PAUSE_AFTER_FAULT_MS, signal).catch(() => {});
  }
}
