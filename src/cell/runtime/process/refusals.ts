import type { Message } from '../../../model/messages.js';
import { Refusal, type SandboxSpec } from '../runtime.js';

const EVERYWHERE = new Set(['0.0.0.0/0', '0.0.0.0-255.255.255.255']);

function allowsEverything({ protocol, destinations }: Message<'SecurityGroupRule'>): boolean {
  const each = destinations.flatMap((list) => list.split(','));
  return protocol === 'all' && each.some((destination) => EVERYWHERE.has(destination.trim()));
}

/** Refuses work that counts on something which plain processes cannot give. */
export function refuseUnsupported({ egressRules, volumeMounts, policy }: SandboxSpec['definition']): void {
  if (egressRules.length > 0 && !egressRules.some(allowsEverything)) {
    throw new Refusal('a host stack cannot narrow egress. Remove the egress rules, or run the work in a container.');
  }
  if (policy?.volumes.length) throw new Refusal('this cell keeps no volumes');
  if (volumeMounts.length > 0) throw new Refusal(`this cell has no volume driver ${volumeMounts[0]!.driver}`);
}
