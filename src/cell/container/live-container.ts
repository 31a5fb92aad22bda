import { type Outcome, REBOOT_REASON, type Report } from '../../api/link.js';
import { wallTimeMs } from '../../platform/clock.js';
import { causeOf, messageOf } from '../../platform/errors.js';
import type { ContainerLog } from '../logs/container-log.js';
import { lastLines } from '../logs/tail.js';
import { stepLog } from '../logs/step-log.js';
import type { Container, RunOrder } from '../reconciler.js';
import { Refusal, type Sandbox } from '../runtime/runtime.js';
import { readSmallFile } from '../runtime/small-file.js';
import type { StepLog } from '../steps/context.js';
import type { Fetched } from '../transfer/transfers.js';
import { deferred, manyListenerController, never, onAbort, within } from '../waiting.js';
import { readWork, type Work } from '../work.js';
import { Blame, hasActed } from './blame.js';
import { createSandbox, specOf } from './creation.js';
import type { Journal } from './journal.js';
import { runningOf } from './running.js';
import { sequenceOf } from './sequence.js';
import type { Services } from './services.js';
import { stepContextOf } from './step-context.js';

const MAX_REASON_BYTES = 10_000;
/** How long a failing instance waits to leave routing, which takes milliseconds unless it still holds requests. */
const UNROUTING_WAIT_MS = 3000;

type Ending = Pick<Outcome, 'failed' | 'reason' | 'exitCode'> & Partial<Outcome>;

/** One container from its order to its outcome. With a journal that is not empty, it carries on from there. */
export class LiveContainer implements Container {
  report: Report;
  readonly #identity: Pick<RunOrder, 'id' | 'subject'>;
  readonly #cancel = manyListenerController();
  readonly #dependencies: Pick<Fetched, 'release'>[] = [];
  readonly #unrouted = deferred();
  readonly #blame: Blame;
  #order: RunOrder | undefined;
  #log: ContainerLog | undefined;
  #stopAskedAtMs = 0;
  #changed = (): void => {};

  constructor(
    private readonly key: string,
    order: RunOrder,
    private readonly journal: Journal,
    private readonly services: Services,
  ) {
    this.#order = order;
    this.#blame = new Blame(services.condition);
    this.#identity = { id: order.id, subject: order.subject };
    const { outcome, running, stopReason } = journal.facts;
    if (outcome) this.report = { ...this.#identity, state: 'completed', outcome };
    else if (running) this.report = { ...this.#identity, state: 'running', ...running };
    else this.report = { ...this.#identity, state: 'starting' };
    if (stopReason !== undefined) this.#abort();
  }

  begin(changed: () => void): void {
    this.#changed = changed;
    if (this.report.state === 'completed')
      return this.services.logs.find(this.key)?.end(!this.report.outcome.retryable);
    this.#live()
      .catch((error: unknown): Ending => {
        this.services.logger.error({ container: this.#identity.id }, `a container failed: ${messageOf(error)}`);
        return { failed: true, reason: `the cell failed: ${messageOf(error)}` };
      })
      .then((ending) => this.#complete(ending))
      .catch((error: unknown) => this.services.logger.error({ container: this.#identity.id }, messageOf(error)));
  }

  stop(reason: string): void {
    if (this.report.state === 'completed' || this.#cancel.signal.aborted) return;
    this.journal.note({ stopReason: reason });
    this.#abort();
  }

  unrouted(): void {
    this.#unrouted.resolve();
  }

  forget(): void {
    this.journal.delete();
  }

  #abort(): void {
    this.#stopAskedAtMs = this.services.clock.monotonicMs();
    this.#cancel.abort();
    // A stop must not wait until `skep run` has read the output.
    this.#log?.pace?.end();
  }

  async #live(): Promise<Ending> {
    await this.services.turn(this.key);
    const work = readWorkOrRefusal(this.#order!);
    this.#order = undefined;
    if (work instanceof Refusal) return { failed: true, reason: work.message };
    const { logGuid, logRateLimit } = work.definition;
    this.#log = this.services.logs.open(this.key, { ...this.#identity, logGuid }, work.policy.attached);
    if (this.#cancel.signal.aborted) this.#log.pace?.end();
    // An attached run's output is its caller's, and may be a whole database.
    if (!work.policy.attached)
      this.#log.copy = this.services.systemJournal?.copyOf(this.#log.identity, work.policy.masked);
    const log = stepLog(this.#log, logRateLimit?.bytesPerSecond, this.services.clock);

    if (work.policy.build) this.#dependencies.push({ release: () => this.services.builds.ended(work) });

    const isAdopted = this.journal.facts.sandbox !== undefined;
    let sandbox: Sandbox;
    try {
      sandbox = await this.#obtainSandbox(work, log);
    } catch (error) {
      if (this.#cancel.signal.aborted) return { failed: true, reason: 'stopped-before-running', stopped: true };
      log.say(work.source, messageOf(error));
      if (error instanceof Refusal || isAdopted) return { failed: true, reason: messageOf(error) };
      this.#blame.note(error, false);
      return { failed: true, reason: messageOf(error), retryable: true, cellFault: this.#blame.settle() };
    }
    const holder = { order: this.#identity, work, sandbox };
    const stopRenewing = this.services.identities?.keepRenewed(holder, this.services.closed);
    try {
      return await this.#runIn(sandbox, work, log);
    } catch (error) {
      // Its volumes are about to go to the next holder.
      await sandbox.endProcesses();
      throw error;
    } finally {
      await stopRenewing?.();
    }
  }

  async #obtainSandbox(work: Work, log: StepLog): Promise<Sandbox> {
    const { key, journal } = this;
    const { runtimes, transfers, volumes, builds, identities } = this.services;
    const { rootFs } = work.definition;
    const saved = journal.facts.sandbox;
    // What runs is adopted even if its stack has since been taken away.
    if (saved !== undefined) return runtimes.find((each) => each.made(saved))!.adopt(specOf(key, work), saved);
    const runtime = runtimes.find((each) => each.runs(rootFs));
    if (!runtime) throw new Error(`failed to create container: this cell cannot run ${rootFs}`);
    this.#cancel.signal.throwIfAborted();
    const hold = (fetched: Pick<Fetched, 'release'>): void => void this.#dependencies.push(fetched);
    const sandbox = await createSandbox(
      { key, order: this.#identity, work, runtime, transfers, volumes, builds, identities, log, hold },
      this.#cancel.signal,
    );
    try {
      journal.note({ sandbox: sandbox.saved });
      if (work.lrp) journal.flush();
      else await journal.sync();
    } catch (cause) {
      throw new Error(`failed to create container: cannot write its record: ${causeOf(cause)}`, { cause });
    }
    return sandbox;
  }

  async #runIn(sandbox: Sandbox, work: Work, log: StepLog): Promise<Ending> {
    const { journal } = this;
    const unfinished = new Set<Promise<unknown>>();
    const context = stepContextOf(work, this.services, {
      identity: this.#identity,
      sandbox,
      journal,
      log,
      blame: this.#blame,
      cancelled: this.#cancel.signal,
      finishLater: (promise) => void unfinished.add(promise),
    });
    const startedAtMs = journal.beganAtMs('setup') ?? journal.beganAtMs('action') ?? wallTimeMs(this.services.clock);
    this.services.running.set(this.#identity.id, runningOf(work, context, startedAtMs));
    let routable = journal.facts.running?.routable ?? !work.lrp?.checkDefinition?.readinessChecks.length;
    const changed = (now: boolean): void => {
      routable = now;
      if (this.report.state === 'running') this.#reportRunning(sandbox, routable);
    };
    const ready = (): void => {
      if (work.lrp && this.report.state === 'starting') this.#reportRunning(sandbox, routable);
    };

    // After a reboot the steps are only replayed, to collect the results of those that had ended.
    const signal = sandbox.interrupted ? AbortSignal.abort() : this.#cancel.signal;
    const routing = { routable, changed, withdraw: (signal: AbortSignal) => this.#withdraw(signal) };
    const { failure, exitCode } = await sequenceOf(work, context, journal, routing)(signal, ready);
    if (this.services.closed.aborted) return never();
    const hasBegun = (): boolean => (work.lrp ? this.report.state === 'running' : hasActed(work, sandbox, journal));
    const cellFault = failure && !signal.aborted && !hasBegun() ? this.#blame.settle() : undefined;
    this.services.running.delete(this.#identity.id);
    const { stopReason } = journal.facts;
    const waitMs = work.stop.timeoutMs - (this.services.clock.monotonicMs() - this.#stopAskedAtMs);
    await sandbox.endProcesses(stopReason === undefined ? undefined : { signal: context.stop.signal, waitMs });
    await Promise.all(unfinished);

    let ending: Ending = { failed: failure !== undefined, reason: failure?.reason ?? '', exitCode };
    if (stopReason !== undefined) {
      ending = { failed: !work.lrp, reason: stopReason, exitCode, stopped: true };
    } else if (sandbox.interrupted && (work.lrp || failure?.kind === 'cancelled')) {
      ending = { failed: true, reason: REBOOT_REASON };
      log.say(work.source, 'Ended because the machine restarted');
    } else if (cellFault !== undefined) {
      ending = { ...ending, cellFault, retryable: !hasActed(work, sandbox, journal) };
    }
    if (work.policy.build && !ending.failed) return this.#collect(sandbox, work, log, ending);
    if (!work.resultFile) return ending;
    try {
      return { ...ending, result: await readSmallFile(sandbox, work.resultFile) };
    } catch (error) {
      if (ending.failed) return ending;
      log.say(work.source, `Cannot read the result file ${work.resultFile}: ${causeOf(error)}`);
      return { ...ending, failed: true, reason: 'failed to fetch result' };
    }
  }

  async #collect(sandbox: Sandbox, work: Work, log: StepLog, ending: Ending): Promise<Ending> {
    const say = (line: string): void => log.say(work.source, line);
    try {
      const result = await this.services.builds.collect(work, sandbox, { signal: this.#cancel.signal, say });
      return { ...ending, result: JSON.stringify(result) };
    } catch (error) {
      say(`Cannot keep the result: ${causeOf(error)}`);
      return { failed: true, reason: sandbox.interrupted ? REBOOT_REASON : causeOf(error) };
    }
  }

  #reportRunning({ network }: Sandbox, routable: boolean): void {
    if (this.#cancel.signal.aborted) return;
    this.journal.note({ running: { network, routable } });
    this.report = { ...this.#identity, state: 'running', network, routable };
    this.#changed();
  }

  /** Not in the journal: a restarted cell checks the instance afresh, and it may pass. */
  async #withdraw(signal: AbortSignal): Promise<void> {
    if (this.report.state !== 'running') return;
    this.report = { ...this.report, routable: false, failing: true };
    this.#changed();
    const { promise, resolve } = this.#unrouted;
    await within(this.services.clock, UNROUTING_WAIT_MS, promise).finally(onAbort(signal, resolve));
  }

  #complete(ending: Ending): void {
    if (this.services.closed.aborted) return;
    this.services.running.delete(this.#identity.id);
    const isInstance = this.#identity.subject.kind === 'instance';
    // A task that ended by itself keeps its result, even if a stop came just after.
    const stopped = ending.stopped ?? (isInstance && this.journal.facts.stopReason !== undefined);
    const endedBadly = !stopped && (ending.failed || isInstance);
    const outcome: Outcome = {
      retryable: false,
      result: '',
      ...ending,
      reason: Buffer.from(ending.reason).toString('utf8', 0, MAX_REASON_BYTES),
      stopped,
      lastLines: endedBadly && this.#log ? lastLines(this.#log) : [],
    };
    this.journal.note({ outcome });
    if (outcome.retryable) flushOrDelete(this.journal);
    this.#log ??= this.services.logs.open(this.key, { ...this.#identity, logGuid: '' });
    this.#log.end(!outcome.retryable);
    this.report = { ...this.#identity, state: 'completed', outcome };
    this.#changed();
    for (const dependency of this.#dependencies.splice(0)) dependency.release();
    this.services.discard(this.key);
  }
}

/** With a record that lacks its end, a restarted cell would begin work that has since gone elsewhere. */
function flushOrDelete(journal: Journal): void {
  try {
    journal.flush();
  } catch {
    journal.delete();
  }
}

function readWorkOrRefusal(order: RunOrder): Work | Refusal {
  try {
    return readWork(order);
  } catch (error) {
    return error instanceof Refusal ? error : new Refusal(`cannot read the definition: ${messageOf(error)}`);
  }
}
