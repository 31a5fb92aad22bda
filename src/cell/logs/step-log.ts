import type { Clock } from '../../platform/clock.js';
import type { StepLog } from '../steps/context.js';
import type { ContainerLog } from './container-log.js';

const PENALTY_MS = 1000;

/** A container's log as its steps write to it. The rate limit is on what processes print, not on skep's own lines. */
export function stepLog(log: ContainerLog, bytesPerSecond: bigint | undefined, clock: Clock): StepLog {
  const rate = Number(bytesPerSecond ?? -1);
  const admit = rate < 0 ? undefined : rateLimiter(rate, clock);
  const say = (source: string, line: string): void => log.append(source, 'system', Buffer.from(`${line}\n`));
  return {
    say,
    sinkFor: (process, source) => ({
      resumeAfter: { stdout: log.cursorOf(`${process} stdout`), stderr: log.cursorOf(`${process} stderr`) },
      write(stream, data, cursor) {
        const { bytes, exceeded } = admit?.(data) ?? { bytes: data.length, exceeded: false };
        if (bytes > 0) log.append(source, stream, data.subarray(0, bytes), [`${process} ${stream}`, cursor]);
        if (exceeded) say(source, `app instance exceeded log rate limit (${rate} bytes/sec)`);
      },
      skipped: () => say(source, 'Some output is lost: it was written faster than the cell could keep it'),
    }),
  };
}

/** A token bucket that holds one second's worth. It gives how much of the data to keep: all, or some whole lines. */
function rateLimiter(rate: number, clock: Clock): (data: Buffer) => { bytes: number; exceeded: boolean } {
  let tokens = rate;
  let filledAtMs = clock.monotonicMs();
  let mutedUntilMs = rate === 0 ? Infinity : -Infinity;
  return (data) => {
    const nowMs = clock.monotonicMs();
    if (nowMs < mutedUntilMs) return { bytes: 0, exceeded: false };
    tokens = Math.min(rate, tokens + ((nowMs - filledAtMs) / 1000) * rate);
    filledAtMs = nowMs;
    const exceeded = data.length > tokens;
    const bytes = exceeded ? data.subarray(0, Math.floor(tokens)).lastIndexOf('\n') + 1 : data.length;
    tokens -= bytes;
    if (exceeded) mutedUntilMs = nowMs + PENALTY_MS;
    return { bytes, exceeded };
  };
}
