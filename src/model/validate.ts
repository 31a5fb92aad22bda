import { eraOf, type EraOptions } from './era.js';
import { ValidationError } from './errors.js';
import { create, type Message, type MessageInit, type MessageName } from './messages.js';
import { actionRules } from './rules/actions.js';
import { actualLrpRules } from './rules/actual-lrps.js';
import { clusterRules } from './rules/cluster.js';
import { desiredLrpRules } from './rules/desired-lrps.js';
import { Faults, type Rule } from './rules/faults.js';
import { taskRules } from './rules/tasks.js';
import { workloadRules } from './rules/workload.js';

const RULES = new Map<string, unknown>(
  [actionRules, actualLrpRules, clusterRules, desiredLrpRules, taskRules, workloadRules].flatMap(Object.entries),
);

/** Every rule of the era that the message breaks, in Diego's words, or undefined. Some messages have no rules. */
export function validate<Name extends MessageName>(
  type: Name,
  message: MessageInit<Name>,
  options?: EraOptions,
): ValidationError | undefined {
  const faults = new Faults(eraOf(options));
  const whole = create(type, message);
  (RULES.get(type) as Rule<Message<Name>> | undefined)?.(whole, faults);
  return faults.texts.length > 0 ? new ValidationError(faults.texts) : undefined;
}
