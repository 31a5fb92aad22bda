import type { HistoryPoint } from '../../api/usage.js';

const HOUR_MS = 3_600_000;
const KEPT_MS = 24 * HOUR_MS;
/** What is older than an hour is kept in steps of this size, which makes about 200 points in all. */
const STEP_MS = 600_000;
const FIGURES = ['cpu', 'memoryBytes', 'requestsPerSecond', 'errorsPerSecond', 'p99Ms'] as const;

function meanOf(a: HistoryPoint, b: HistoryPoint): HistoryPoint {
  const mean: HistoryPoint = { timeMs: b.timeMs, samples: a.samples + b.samples };
  for (const figure of FIGURES) {
    const [first, second] = [a[figure], b[figure]];
    mean[figure] =
      first === undefined || second === undefined
        ? (first ?? second)
        : (first * a.samples + second * b.samples) / mean.samples;
  }
  return mean;
}

/** The oldest first. Points that a wrong clock put into the future are dropped. */
export function withPoint(points: readonly HistoryPoint[], newest: HistoryPoint): HistoryPoint[] {
  const kept: HistoryPoint[] = [];
  for (const point of points) {
    const [ageMs, last] = [newest.timeMs - point.timeMs, kept.at(-1)];
    if (ageMs <= 0 || ageMs > KEPT_MS) continue;
    const isSameStep = last && Math.floor(last.timeMs / STEP_MS) === Math.floor(point.timeMs / STEP_MS);
    if (isSameStep && ageMs > HOUR_MS) kept[kept.length - 1] = meanOf(last, point);
    else kept.push(point);
  }
  return [...kept, newest];
}
