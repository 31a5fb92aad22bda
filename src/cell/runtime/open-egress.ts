import { parseRange } from '../../api/ipv4.js';
import type { Message } from '../../model/messages.js';

function isEverywhere(destination: string): boolean {
  const range = parseRange(destination);
  return range !== undefined && range.last - range.first === 2 ** 32 - 1;
}

export function allowsEverything(rules: readonly Message<'SecurityGroupRule'>[]): boolean {
  return rules.some(
    ({ protocol, destinations }) =>
      protocol === 'all' && destinations.flatMap((list) => list.split(',')).some(isEverywhere),
  );
}
