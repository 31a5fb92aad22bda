import { posix } from 'node:path';
import { allowsEverything } from '../open-egress.js';
import { Refusal, type SandboxSpec } from '../runtime.js';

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
  if (egressRules.length > 0 && !allowsEverything(egressRules)) {
    throw new Refusal('a host stack cannot narrow egress. Remove the egress rules, or run the work in a container.');
  }
  refuseUnlinkable(policy?.volumes.map(({ path }) => path) ?? []);
  if (volumeMounts.length > 0) throw new Refusal(`this cell has no volume driver ${volumeMounts[0]!.driver}`);
}
