import { NodeRuleError, quoted } from './faults.js';
import { checkKey } from './names.js';
import { formatQuantity, parseQuantity } from './quantity.js';

function canonicalAmount(name: string, text: string): string {
  if (name === 'cpu' || name === 'memory' || name.startsWith('hugepages-')) {
    throw new NodeRuleError(`${quoted(name)} is a native resource, whose capacity cannot be set`);
  }
  if (!name.includes('.') || !name.includes('/')) {
    throw new NodeRuleError(`the resource name ${quoted(name)} is invalid: write one such as example.com/gpu`);
  }
  checkKey('the resource name', name);
  const quantity = parseQuantity(`${name}:`, text);
  if (quantity.thousandths % 1000n !== 0n) throw new NodeRuleError(`${name}: ${quoted(text)} must be a whole number`);
  return formatQuantity(quantity);
}

/** The amounts of extended resources in canonical form. Throws at the first bad name or quantity. */
export function canonicalCapacities(capacities: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(capacities).map(([name, text]) => [name, canonicalAmount(name, text)]));
}
