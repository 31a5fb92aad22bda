import { takenPortsAmong } from '../api/private-ports.js';
import type { CancelTimer, Clock } from '../platform/clock.js';
import { listenersAround } from '../platform/listening.js';

const LOOK_MS = 1000;

export async function readTakenPorts(): Promise<number[]> {
  return takenPortsAmong(await listenersAround('self'));
}

/** Calls back whenever the private ports that are taken on this machine have changed, until cancelled. */
export function watchTakenPorts(clock: Clock, changed: (ports: number[]) => void, atFirst: number[] = []): CancelTimer {
  let [known, isCancelled] = [String(atFirst), false];
  let cancelTimer: CancelTimer | undefined;
  const look = async (): Promise<void> => {
    const ports = await readTakenPorts();
    if (isCancelled) return;
    cancelTimer = clock.after(LOOK_MS, () => void look());
    if (String(ports) !== known) changed(ports);
    known = String(ports);
  };
  void look();
  return () => {
    isCancelled = true;
    cancelTimer?.();
  };
}
