import { isWriteOnly } from '../values/attributes.js';
import { blockType, holdsSensitive, type Schema, typeAt } from '../values/schema.js';
import { child, UNKNOWN, type Value, type Values } from '../values/value.js';
import { sameValue } from '../values/equality.js';
import type { PlannedStep } from './drivers.js';
import type { ResourceState } from './state.js';

export interface Change {
  /** An attribute or a block, at the top level. */
  name: string;
  /** If so, `before` and `after` are left out. */
  sensitive: boolean;
  before?: Value;
  after?: Value;
  forcesReplacement: boolean;
}

export interface Plan {
  type: string;
  action: 'none' | 'create' | 'update' | 'replace' | 'delete';
  prior: ResourceState | null;
  /** The object as it will be, secrets included, with `UNKNOWN` for what only the apply will tell. */
  planned: Values | null;
  /** What differs, fit to be shown. Empty for a delete. */
  changes: Change[];
}

/** `update` is the plan against the prior state, and `step` the one that will be applied, which a replacement makes anew. */
export function listChanges(schema: Schema | null, prior: Values | null, step: PlannedStep, update = step): Change[] {
  const type = schema ? blockType(schema) : 'dynamic';
  // Older providers name the id as a cause of every replacement.
  const causes = update.replacedBy.filter((name) => name !== 'id' || step.values.id !== UNKNOWN);
  const isEmpty = (value: Value): boolean => value === null || (Array.isArray(value) && value.length === 0);
  return Object.keys({ ...prior, ...step.values })
    .sort()
    .flatMap((name): Change[] => {
      const before = child(prior, name);
      const after = child(step.values, name);
      const forcesReplacement = prior !== null && causes.includes(name);
      if (forcesReplacement && schema && isWriteOnly(schema, [name]))
        return [{ name, sensitive: true, forcesReplacement }];
      if (sameValue(typeAt(type, name), before, after) || (!prior && isEmpty(after))) return [];
      const sensitive =
        (schema !== null && holdsSensitive(schema, name)) || [...step.sensitive, ...update.sensitive].includes(name);
      return [
        sensitive ? { name, sensitive, forcesReplacement } : { name, sensitive, before, after, forcesReplacement },
      ];
    });
}
