import type { Controller, MakeController } from './controller.js';
import type { Accepted, Context } from './decision.js';
import type { State } from './state/state.js';

/** The controllers of one loaded state. A fault in one of them, or about one subject, stops no other. */
export class Controllers {
  readonly #all: Controller[];

  constructor(
    makers: readonly MakeController[],
    private readonly state: State,
    private readonly context: () => Context,
    private readonly report: (error: unknown) => void,
  ) {
    this.#all = makers.map((make) => make(state, context()));
  }

  get dueAtNs(): bigint | undefined {
    let firstNs: bigint | undefined;
    for (const controller of this.#all) {
      for (const atNs of [controller.queue?.dueAtNs, controller.dueAtNs?.()]) {
        if (atNs !== undefined && (firstNs === undefined || atNs < firstNs)) firstNs = atNs;
      }
    }
    return firstNs;
  }

  notice({ changes, caller }: Accepted<unknown>): void {
    for (const controller of this.#all) {
      for (const change of changes) {
        try {
          controller.notice(change, this.state, caller);
        } catch (error) {
          this.report(error);
        }
      }
    }
  }

  /** Gives each one step, and tells whether any may have more to do. If `apply` throws, it must have changed nothing. */
  step(apply: (decision: Accepted<unknown>) => void): boolean {
    let isBusy = false;
    for (const controller of this.#all) isBusy = this.#step(controller, apply) || isBusy;
    return isBusy;
  }

  #step(controller: Controller, apply: (decision: Accepted<unknown>) => void): boolean {
    const { queue } = controller;
    const context = this.context();
    try {
      const decision = queue?.report(this.state) ?? controller.step(this.state, context);
      if (decision && !decision.ok) throw new Error(decision.error.message);
      if (decision) apply(decision);
      queue?.succeeded();
      return decision !== undefined;
    } catch (error) {
      const isPutAside = queue?.isHolding ?? false;
      if (queue?.failed(error instanceof Error ? error.message : String(error), context.nowNs) ?? true)
        this.report(error);
      // With the failing keys out of the way, the next step gets on with the others.
      return isPutAside;
    }
  }
}
