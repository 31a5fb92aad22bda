// What the reading of a project has to tell its user.
import { ComposeFault, type Node, type Origin } from './nodes.js';

export interface Finding {
  readonly at: Origin;
  readonly cause: string;
}

export class Findings {
  readonly faults: Finding[] = [];
  /** Where the app may do something else than under Docker. */
  readonly warnings: Finding[] = [];
  /** What the translation chose, each beginning with the name of its service. */
  readonly choices: string[] = [];
  /** The keys that have no effect. */
  readonly skipped = new Set<string>();

  fault({ at }: Pick<Node, 'at'>, cause: string): void {
    add(this.faults, { at, cause });
  }

  warn({ at }: Pick<Node, 'at'>, cause: string): void {
    add(this.warnings, { at, cause });
  }

  /** Notes the fault that `read` throws, if it does. */
  attempt<Value>(read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof ComposeFault)) throw error;
      return void this.fault(error, error.message);
    }
  }
}

const MAX_KEPT = 1000;

/** A line that several services share, through an anchor or `extends`, is reported once. */
function add(list: Finding[], finding: Finding): void {
  const isSame = ({ at, cause }: Finding): boolean =>
    at.file === finding.at.file && at.line === finding.at.line && cause === finding.cause;
  if (list.length < MAX_KEPT && !list.some(isSame)) list.push(finding);
}
