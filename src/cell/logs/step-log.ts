import type { Clock } from '../../platform/clock.js';
import type { Backlog, OutputLoss } from '../runtime/runtime.js';
import type { StepLog } from '../steps/context.js';
import type { ContainerLog } from './container-log.js';

const PENALTY_MS = 1000;
const ATTACHED_BACKLOG: Backlog = { mebibytes: 8, whenFull: 'wait' };
const TASK_BACKLOG: Backlog = { mebibytes: 256, whenFull: 'drop' };

const LOSSES: Record<OutputLoss, string> = {
  overflow: 'it was written faster than the cell could keep it',
  unwritten: 'the cell could not write it, as when its disk is full',
  'cut off': 'the cell could not read it to its end',
};

/** A container's log as its steps write to it. The rate limit is on what processes print, not on skep's own lines. */
export function stepLog(log: ContainerLog, bytesPerSecond: bigint | undefined, clock: Clock): StepLog {
  const rate = Number(bytesPerSecond ?? -1);
  const admit = rate < 0 ? undefined : rateLimiter(rate, clock);
  const say = (source: string, line: string): void => void log.append(source, 'system', Buffer.from(`${line}\n`));
  const { pace } = log;
  return {
    say,
    sinkFor: (process, source) => ({
      resumeAfter: { stdout: log.cursorOf(`${process} stdout`), stderr: log.cursorOf(`${process} stderr`) },
      backlog: pace ? ATTACHED_BACKLOG : log.identity.subject.kind === 'task' ? TASK_BACKLOG : undefined,
      write(stream, data, cursor) {
        if (pace && !pace.allows(log.segments.at(-1)?.number ?? 0)) return pace.moved;
        const { bytes, exceeded } = admit?.(data) ?? { bytes: data.length, exceeded: false };
        if (bytes > 0 && !log.append(source, stream, data.subarray(0, bytes), [`${process} ${stream}`, cursor])) {
          if (pace?.isOn) return pace.moved;
          log.noteLoss(source, LOSSES.unwritten);
        }
        if (exceeded) say(source, `app instance exceeded log rate limit (${rate} bytes/sec)`);
        return undefined;
      },
      lost: (loss) => log.noteLoss(source, LOSSES[loss]),
      isAwaited: () => pace?.isOn ?? false,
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
