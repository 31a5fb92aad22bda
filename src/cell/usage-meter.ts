import type { ContainerUsage, UsageRequest, UsageSample } from '../api/usage.js';
import { type Clock, every, wallTimeMs } from '../platform/clock.js';
import type { Running } from './container/running.js';

const INTERVAL_MS = 10_000;
const KEPT_SAMPLES = 180;
/** CPU time is counted in ticks, so a rate over less than this would be mostly noise. */
const SHORTEST_SPAN_MS = 1000;

interface Reading {
  atMs: number;
  cpuSeconds: number;
}

interface Series {
  /** Of the last two samples in `history`, the later first. */
  readings: Reading[];
  history: UsageSample[];
}

/** Measures every running container now and then, and keeps a short history of each. */
export class UsageMeter {
  readonly #series = new WeakMap<Running, Series>();

  constructor(
    private readonly running: ReadonlyMap<string, Running>,
    private readonly clock: Clock,
  ) {
    every(clock, INTERVAL_MS, () => {
      for (const container of running.values()) this.#record(container).catch(() => {});
    });
  }

  /** Leaves out the containers that do not run. */
  async measure({ ids, history }: UsageRequest): Promise<ContainerUsage[]> {
    const measured = [...new Set(ids)].map(async (id): Promise<ContainerUsage[]> => {
      const container = this.running.get(id);
      if (!container) return [];
      const { sample: now } = await this.#sample(container);
      const memoryLimitBytes = container.memoryMb * 2 ** 20 || undefined;
      return [{ id, now, memoryLimitBytes, history: history ? this.#seriesOf(container).history : [] }];
    });
    return (await Promise.all(measured)).flat();
  }

  async #record(container: Running): Promise<void> {
    const { sample, reading } = await this.#sample(container);
    const series = this.#seriesOf(container);
    series.readings = [reading, ...series.readings.slice(0, 1)];
    if (series.history.push(sample) > KEPT_SAMPLES) series.history.shift();
  }

  async #sample(container: Running): Promise<{ sample: UsageSample; reading: Reading }> {
    const { cpuSeconds, memoryBytes } = await container.sandbox.usage();
    const [atMs, timeMs] = [this.clock.monotonicMs(), wallTimeMs(this.clock)];
    const { readings } = this.#seriesOf(container);
    const sinceStart = { atMs: atMs - (timeMs - container.startedAtMs), cpuSeconds: 0 };
    const before = readings.find((reading) => atMs - reading.atMs >= SHORTEST_SPAN_MS) ?? sinceStart;
    const spanMs = Math.max(atMs - before.atMs, SHORTEST_SPAN_MS);
    // On a host stack, an orphan that ends takes its CPU time with it.
    const cpu = Math.max(0, Math.round(((cpuSeconds - before.cpuSeconds) / spanMs) * 1e6) / 1000);
    return { sample: { timeMs, cpu, memoryBytes }, reading: { atMs, cpuSeconds } };
  }

  #seriesOf(container: Running): Series {
    if (!this.#series.has(container)) this.#series.set(container, { readings: [], history: [] });
    return this.#series.get(container)!;
  }
}
