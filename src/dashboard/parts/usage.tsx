import type { JSX } from 'preact';
import { formatMb } from '../../api/format.js';
import type { UsageQuery, UsageSample } from '../../api/usage.js';
import { counted } from '../format.js';
import { useLive } from '../server/use-live.js';
import { Chart, type Series } from './chart.js';

const PAUSE_MS = 5000;
const MEASURED_INSTANCES = 10;
const MIB = 2 ** 20;

export const percent = (cores: number): string => `${(100 * cores).toFixed(cores < 0.1 ? 1 : 0)}%`;

export function UsageCharts({ of, running }: { of: UsageQuery; running: number }): JSX.Element | null {
  const query = { ...of, instances: MEASURED_INSTANCES, history: true };
  const instances = useLive('getUsage', running > 0 ? query : undefined, PAUSE_MS).data?.instances;
  if (!instances?.length) return null;
  const seriesOf = (read: (sample: UsageSample) => number): Series[] =>
    instances.map(({ history, now }) =>
      [...history, now].map((sample) => ({ timeMs: sample.timeMs, value: read(sample) })),
    );
  const limit = instances[0]!.memoryLimitBytes;
  const which = running > instances.length ? `${counted(instances.length, 'instance')} sampled` : 'each instance';
  return (
    <div class="charts">
      <Chart
        label="CPU"
        series={seriesOf(({ cpu }) => cpu)}
        floor={0.05}
        format={percent}
        note={`of a core, ${which}`}
      />
      <Chart
        label="Memory"
        series={seriesOf(({ memoryBytes }) => memoryBytes / MIB)}
        floor={4}
        format={formatMb}
        note={limit ? `of ${formatMb(limit / MIB)} reserved` : undefined}
      />
    </div>
  );
}
