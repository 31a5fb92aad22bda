import { restartDelayNs } from '../../model/restart.js';
import type { InstanceRecord } from '../state/records.js';
import type { State } from '../state/state.js';
import { hasWaited, MILLISECOND_NS } from '../time.js';

const FIRST_DELAYED_CRASH = 3;
const FIRST_KIND_DELAY_MS = 1000;

/** When a crashed instance is to run again, if ever. */
export function restartAtNs(state: State, { processGuid, sinceNs, crashCount }: InstanceRecord): bigint | undefined {
  const maxBackoffMs = state.desired.get(processGuid)?.policy?.maxBackoffMs;
  if (!maxBackoffMs) {
    const delayNs = restartDelayNs(crashCount);
    return delayNs === undefined ? undefined : sinceNs + delayNs;
  }
  const delayMs = Math.min(FIRST_KIND_DELAY_MS * 2 ** Math.max(0, crashCount - FIRST_DELAYED_CRASH), maxBackoffMs);
  return sinceNs + BigInt(delayMs) * MILLISECOND_NS;
}

export function isRestartDue(state: State, crashed: InstanceRecord, nowNs: bigint): boolean {
  const atNs = restartAtNs(state, crashed);
  return atNs !== undefined && hasWaited(crashed.sinceNs, atNs - crashed.sinceNs, nowNs);
}
