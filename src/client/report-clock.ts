import type { ClockReading } from '../api/clock.js';
import { type CancelTimer, type Clock, every, wallTimeMs } from '../platform/clock.js';

const EVERY_MS = 5000;

/** Tells the server this machine's time, now and again until cancelled, so that it can notice a wrong clock. */
export function reportClock(link: { send(reading: ClockReading): void }, clock: Clock): CancelTimer {
  const send = (): void => link.send({ kind: 'clock', nowMs: wallTimeMs(clock) });
  send();
  return every(clock, EVERY_MS, send);
}
