import { type CancelTimer, type Clock, every } from '../platform/clock.js';
import type { Engine } from './engine/engine.js';

/** Calls back after each interval for as long as this server is the active one. */
export function everyWhileServing(
  { engine, clock }: { engine: Engine; clock: Clock },
  intervalMs: number,
  callback: () => void,
): void {
  let cancel: CancelTimer | undefined;
  engine.listen({ serving: () => (cancel = every(clock, intervalMs, callback)), interrupted: () => cancel?.() });
}
