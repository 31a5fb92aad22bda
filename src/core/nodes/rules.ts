import { NodeRuleError } from '../../api/nodes/faults.js';
import { type Decision, refuse } from '../decision.js';

const MAX_DOCUMENT_BYTES = 1024 * 1024;

/** The rules are shared with the agent, and throw. A decision refuses. */
export function underRules<Value>(decide: () => Decision<Value>): Decision<Value> {
  try {
    return decide();
  } catch (error) {
    if (error instanceof NodeRuleError) return refuse('InvalidRequest', error.message);
    throw error;
  }
}

export function checkSize(what: string, document: object): void {
  if (Buffer.byteLength(JSON.stringify(document)) > MAX_DOCUMENT_BYTES) {
    throw new NodeRuleError(`${what} would be larger than the limit of 1 MiB`);
  }
}
