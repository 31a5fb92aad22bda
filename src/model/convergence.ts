import { cellIsMissing, shouldRestartCrash, shouldStartUnclaimed } from './actual-lrps.js';
import { create } from './messages.js';
import type { ActualLRP, ActualLRPKey, DesiredLRP, RestartCalculator } from './schemas.js';

export interface ConvergenceInput {
  desiredLrps: Iterable<DesiredLRP>;
  /** One for each index: no evacuating or suspect copies. */
  actualLrps: Iterable<ActualLRP>;
  /** The fresh domains. */
  domains: { has(domain: string): boolean };
  /** A `Set` of the ids of the cells that are present, or a `Map` keyed by them. */
  cells: { has(cellId: string): boolean };
}

export interface ConvergenceChanges {
  /** To retire. */
  extraIndices: ActualLRP[];
  /** To create and place. */
  missingIndices: ActualLRPKey[];
  /** To remove, and to create again if their index is still wanted. */
  missingCells: ActualLRP[];
  /** To unclaim and place. */
  restartableCrashes: ActualLRP[];
  /** To place again. */
  staleUnclaimed: ActualLRP[];
}

/** What one pass would do by the rules of 2016, which know no suspect instances. */
export function calculateConvergence(
  input: ConvergenceInput,
  nowNs: bigint,
  calculator?: RestartCalculator,
): ConvergenceChanges {
  const changes: ConvergenceChanges = {
    extraIndices: [],
    missingIndices: [],
    missingCells: [],
    restartableCrashes: [],
    staleUnclaimed: [],
  };
  const wanted = new Map(Array.from(input.desiredLrps, (lrp) => [lrp.processGuid, { lrp, filled: new Set<number>() }]));

  for (const actual of input.actualLrps) {
    const { processGuid, index, domain } = actual.actualLrpKey ?? create('ActualLRPKey');
    const desired = wanted.get(processGuid);
    desired?.filled.add(index);
    if (!desired) {
      if (input.domains.has(domain)) changes.extraIndices.push(actual);
    } else if (cellIsMissing(actual, input.cells)) changes.missingCells.push(actual);
    else if (index >= desired.lrp.instances && input.domains.has(desired.lrp.domain)) changes.extraIndices.push(actual);
    else if (shouldRestartCrash(actual, nowNs, calculator)) changes.restartableCrashes.push(actual);
    else if (shouldStartUnclaimed(actual, nowNs)) changes.staleUnclaimed.push(actual);
  }

  for (const { lrp, filled } of wanted.values()) {
    const { processGuid, domain } = lrp;
    for (let index = 0; index < lrp.instances; index++) {
      if (!filled.has(index)) changes.missingIndices.push(create('ActualLRPKey', { processGuid, index, domain }));
    }
  }
  return changes;
}
