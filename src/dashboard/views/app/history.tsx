import type { JSX } from 'preact';
import type { AppStatus, ServiceStatus } from '../../../api/apps/status.js';
import { formatBytes } from '../../../api/format.js';
import { Chart } from '../../parts/chart.js';
import { percent, UsageCharts } from '../../parts/usage.js';
import { useLive } from '../../server/use-live.js';

const PAUSE_MS = 15_000;

const rate = (amount: number): string => `${amount.toFixed(amount < 10 ? 2 : 0)}/s`;

const CHARTS = [
  { figure: 'requestsPerSecond', label: 'Requests', floor: 1, format: rate },
  { figure: 'errorsPerSecond', label: 'Errors', floor: 0.1, format: rate, note: 'status 500 and above' },
  {
    figure: 'p99Ms',
    label: 'Latency',
    floor: 10,
    format: (ms: number) => `${ms.toFixed(0)} ms`,
    note: '99th percentile',
  },
  { figure: 'cpu', label: 'CPU', floor: 0.05, format: percent, note: 'of a core, mean of instances' },
  { figure: 'memoryBytes', label: 'Memory', floor: 4 * 2 ** 20, format: formatBytes, note: 'mean of instances' },
] as const;

/** The last day, with deploys marked. Until the server has sampled it twice, what the cells remember stands in. */
export function ServiceCharts({ app, service }: { app: AppStatus; service: ServiceStatus }): JSX.Element {
  const of = { app: app.name, service: service.name };
  const points = useLive('getServiceHistory', of, PAUSE_MS).data?.points ?? [];
  if (points.length < 2) return <UsageCharts of={of} running={service.healthy + service.previous} />;
  const marks = app.revisions.map(({ number, createdAt }) => ({
    timeMs: Date.parse(createdAt),
    label: `revision ${number}`,
  }));
  return (
    <div class="charts">
      {CHARTS.map(({ figure, ...chart }) => {
        const line = points.flatMap(({ timeMs, [figure]: value }) => (value === undefined ? [] : { timeMs, value }));
        return line.length > 0 && <Chart key={figure} series={[line]} marks={marks} {...chart} />;
      })}
    </div>
  );
}
