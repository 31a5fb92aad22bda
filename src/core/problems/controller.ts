import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision, type DocumentChange, SLICE } from '../decision.js';
import type { State } from '../state/state.js';
import { WorkQueue } from '../work-queue.js';
import type { Check } from './check.js';
import { CHECKS } from './checks/all.js';
import { replaceFindings } from './findings.js';

interface Watcher {
  readonly check: Check;
  review(subject: string): void;
}

/** Keeps the list of problems. It steps after the controllers that may cure one, so a commit holds what is left. */
export class ProblemController implements Controller {
  /** Each key is a check's name, a space, and a subject. */
  readonly queue = new WorkQueue('problems');
  readonly #checks = new Map<string, Watcher>();
  readonly #all: readonly Watcher[];
  readonly #ofWork: readonly Watcher[];

  constructor(state: State) {
    for (const [name, make] of Object.entries(CHECKS)) {
      const [check, review] = [make(state), (subject: string): void => this.queue.add(`${name} ${subject}`)];
      this.#checks.set(name, { check, review });
      for (const subject of check.subjects) review(subject);
    }
    this.#all = [...this.#checks.values()];
    this.#ofWork = this.#all.filter(({ check }) => !check.documentsOnly);
  }

  notice(change: Change, state: State): void {
    for (const { check, review } of change.kind === 'document' ? this.#all : this.#ofWork)
      check.notice(change, state, review);
  }

  step(state: State, { nowNs }: Context): Decision | undefined {
    const sources = this.queue.take(nowNs, SLICE);
    // A problem may pass from one subject to another, and one decision can change it only once.
    const changes = new Map<string, Change>();
    for (const source of sources) {
      for (const change of this.#look(state, source, nowNs)) {
        if (change.after ?? !changes.has(change.key)) changes.set(change.key, change);
      }
    }
    return changes.size > 0 || sources.length === SLICE ? accept([...changes.values()]) : undefined;
  }

  #look(state: State, source: string, nowNs: bigint): DocumentChange[] {
    const space = source.indexOf(' ');
    let wakeAtNs: bigint | undefined;
    const againAt = (atNs: bigint): void => {
      if (atNs > nowNs && (wakeAtNs === undefined || atNs < wakeAtNs)) wakeAtNs = atNs;
    };
    const { check } = this.#checks.get(source.slice(0, space))!;
    const findings = check.find(state, source.slice(space + 1), { nowNs, againAt });
    this.queue.wakeAt(source, wakeAtNs);
    return replaceFindings(state, source, findings, nowNs);
  }
}
