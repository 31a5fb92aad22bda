// Kubernetes' rules for the keys and values on a node.
import { NodeRuleError, quoted } from './faults.js';

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const NAME_RULE = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const MAX_DOMAIN_CHARACTERS = 253;

export function isDomain(text: string): boolean {
  return text.length <= MAX_DOMAIN_CHARACTERS && text.split('.').every((part) => DNS_LABEL.test(part));
}

/** A name with an optional domain before it, such as `disk` or `example.com/gpu`. */
export function checkKey(what: string, key: string): void {
  const slash = key.indexOf('/');
  if (slash >= 0 && !isDomain(key.slice(0, slash))) {
    throw new NodeRuleError(`${what} ${quoted(key)} is invalid: before the "/" must come a domain in lower case`);
  }
  if (!NAME.test(key.slice(slash + 1))) throw new NodeRuleError(`${what} ${quoted(key)} is invalid: use ${NAME_RULE}`);
}

export function checkValue(what: string, value: string): void {
  if (value !== '' && !NAME.test(value))
    throw new NodeRuleError(`${what} ${quoted(value)} is invalid: use ${NAME_RULE}`);
}

export function checkLabel(key: string, value: string): void {
  checkKey('the label key', key);
  checkValue(`the label ${key}'s value`, value);
}
