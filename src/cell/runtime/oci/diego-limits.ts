// With --diego-limits, what a container needs to exist at all counts towards the limits of raw work.
import { Refusal, type SandboxSpec } from '../runtime.js';
import type { RootFs } from './images/root-file-systems.js';

/** The disk that is left for its own writes, or 0 for no limit. Throws a `Refusal` if a limit leaves nothing. */
export function applyDiegoLimits({ diskMb, maxPids, policy }: SandboxSpec['definition'], root: RootFs): number {
  if (policy?.owner) return diskMb;
  if (maxPids === 1) throw new Refusal("max_pids is 1, and the container's init process takes that one");
  if (diskMb <= 0) return 0;
  const imageMb = Math.ceil((root.imageBytes ?? 0) / 2 ** 20);
  if (imageMb >= diskMb) throw new Refusal(`the image takes ${imageMb} MB, which leaves nothing of disk_mb ${diskMb}`);
  return diskMb - imageMb;
}
