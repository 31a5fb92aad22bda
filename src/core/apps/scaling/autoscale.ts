// How many instances a service needs for its CPU use. It goes up fast and down slowly, and between the two lies a band
// in which it does neither.
import type { Autoscale } from '../../../manifest/manifest.js';

export const SAMPLE_INTERVAL_MS = 10_000;
/** A longer gap means that figures were missed, and then the earlier ones say nothing about the time between. */
const LONGEST_GAP_MS = 3.5 * SAMPLE_INTERVAL_MS;
const BAND = 0.1;
/** One sample may be a blip. */
const SAMPLES_TO_RISE = 2;
const CALM_MS = 5 * 60_000;
const PAUSE_BETWEEN_FALLS_MS = 60_000;

/** Loads are for the whole service, in instances that run at the target. */
export interface Sample {
  readonly atMs: number;
  /** Counts nothing for the instances that have no figure. */
  readonly leastLoad: number;
  /** Counts each of those at the mean or at the target, whichever is more. */
  readonly mostLoad: number;
  /** The mean of the instances that have one, in percent. */
  readonly cpuPercent: number;
}

export interface Trend {
  /** Without a gap, the oldest first. */
  readonly samples: readonly Sample[];
  readonly changedAtMs?: number;
}

export interface Verdict {
  readonly trend: Trend;
  readonly change?: { readonly instances: number; readonly reason: string };
}

export function within({ min, max }: Autoscale, instances: number): number {
  return Math.min(max, Math.max(min, instances));
}

function extended(trend: Trend | undefined, sample: Sample): Trend {
  const gapMs = sample.atMs - (trend?.samples.at(-1)?.atMs ?? -Infinity);
  if (!trend || gapMs < 0 || gapMs > LONGEST_GAP_MS) return { samples: [sample] };
  const first = trend.samples.findLastIndex(({ atMs }) => atMs <= sample.atMs - CALM_MS);
  return { ...trend, samples: [...trend.samples.slice(Math.max(0, first)), sample] };
}

export function judge(bounds: Autoscale, current: number, before: Trend | undefined, sample: Sample): Verdict {
  const trend = extended(before, sample);
  const { samples, changedAtMs = -Infinity } = trend;
  const target = `a target of ${bounds.cpuPercent}%`;
  const changed = (wanted: number, reason: string): Verdict => {
    const instances = within(bounds, wanted);
    if (instances === current) return { trend };
    return { trend: { samples, changedAtMs: sample.atMs }, change: { instances, reason } };
  };

  const recent = samples.filter(({ atMs }) => atMs > changedAtMs).slice(-SAMPLES_TO_RISE);
  const load = Math.min(...recent.map(({ leastLoad }) => leastLoad));
  if (recent.length === SAMPLES_TO_RISE && load > current * (1 + BAND)) {
    const wanted = Math.min(Math.ceil(load), Math.max(2 * current, current + 4));
    return changed(wanted, `CPU use is ${Math.round(sample.cpuPercent)}%, over ${target}`);
  }

  const isKnown = sample.atMs - samples[0]!.atMs >= CALM_MS && sample.atMs - changedAtMs >= PAUSE_BETWEEN_FALLS_MS;
  const enough = Math.ceil(Math.max(...samples.map(({ mostLoad }) => mostLoad)) / (1 - BAND));
  if (!isKnown || enough >= current) return { trend };
  const wanted = Math.max(enough, current - Math.max(1, Math.floor(current / 4)));
  return changed(wanted, `CPU use is ${Math.round(sample.cpuPercent)}%, and has been under ${target} for 5 minutes`);
}
