import { nodesOf } from '../action-tree.js';
import { type Condition, faultBehind } from '../condition.js';
import type { Sandbox } from '../runtime/runtime.js';
import type { Progress } from '../steps/context.js';
import type { Work } from '../work.js';

/** Tells whether work that never got going failed because of the cell. */
export class Blame {
  #fault: string | undefined;

  constructor(private readonly condition: Condition) {}

  /** Call it before cleaning up, which frees disk space. With `limited`, a full disk may be the work's own limit. */
  note(error: unknown, limited: boolean): void {
    this.#fault ??= this.condition.whyUnwritable() ?? (limited ? undefined : faultBehind(error));
  }

  /** What is wrong with the cell, if anything. The cell then takes no work for a while. */
  settle(): string | undefined {
    const fault = this.#fault ?? this.condition.whyUnwritable();
    if (fault !== undefined) this.condition.failed(fault);
    return fault;
  }
}

/** Whether it has done anything that could be seen from outside. */
export function hasActed({ definition, lrp }: Work, sandbox: Sandbox, progress: Progress): boolean {
  const sidecars = lrp?.sidecars.map(({ action }, at) => [`sidecar-${at}`, action] as const) ?? [];
  const trees = [['setup', lrp?.setup] as const, ['action', definition.action] as const, ...sidecars];
  return trees
    .flatMap(([path, action]) => nodesOf({ action, place: { path, source: '' } }))
    .some(
      ({ action, place: { path } }) =>
        (action?.runAction && sandbox.hasProcess(path)) || (action?.uploadAction && progress.beganAtMs(path)),
    );
}
