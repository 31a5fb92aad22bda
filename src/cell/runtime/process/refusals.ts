import { posix } from 'node:path';
import type { Message } from '../../../model/messages.js';
import { Refusal, type SandboxSpec } from '../runtime.js';

const EVERYWHERE = new Set(['0.0.0.0/0', '0.0.0.0-255.255.255.255']);

function allowsEverything({ protocol, destinations }: Message<'SecurityGroupRule'>): boolean {
  const each = destinations.flatMap((list) => list.split(','));
  return protocol === 'all' && each.some((destination) => EVERYWHERE.has(destination.trim()));
}

function refuseUnlinkable(volumePaths: string[]): void {
  const paths = volumePaths.map((path) => posix.normalize(`${path}/`));
  for (const [at, path] of paths.entries()) {
    if (/^\.{0,2}\//.test(path)) {
      throw new Refusal(`on a host stack a volume needs a relative path, such as data, and not ${volumePaths[at]}`);
    }
    if (paths.some((other, otherAt) => otherAt !== at && path.startsWith(other))) {
      throw new Refusal(`on a host stack the volume at ${volumePaths[at]} cannot lie inside another`);
    }
  }
}

/** Refuses work that counts on something which plain processes cannot give. */
export function refuseUnsupported({ egressRules, volumeMounts, policy }: SandboxSpec['definition']): void {
  if (egressRules.length > 0 && !egressRules.some(allowsEverything)) {
    throw new Refusal('a host stack cannot narrow egress. Remove the egress rules, or run the work in a container.');
  }
  refuseUnlinkable(policy?.volumes.map(({ path }) => path) ?? []);
  if (volumeMounts.length > 0) throw new Refusal(`this cell has no volume driver ${volumeMounts[0]!.driver}`);
}
