import type { JSX } from 'preact';
import type { InstanceCounts } from '../../api/overview.js';
import { formatNumber } from '../format.js';
import { Bar } from './meter.js';

export const INSTANCE_STATES = [
  'running',
  'starting',
  'waiting',
  'crashed',
  'unreachable',
  'stopping',
  'evacuating',
  'suspect',
];

type Counts = Partial<InstanceCounts> & { desired: number; running: number };

export function InstanceBar({
  desired,
  running,
  starting = 0,
  waiting = 0,
  crashed = 0,
  unreachable = 0,
}: Counts): JSX.Element {
  return (
    <Bar
      of={desired}
      parts={[
        ['good', running],
        ['busy', starting],
        ['warn', waiting],
        ['bad', crashed + unreachable],
      ]}
    />
  );
}

export function Progress(counts: Counts): JSX.Element {
  return (
    <div class="meter">
      <div>
        <span>
          {formatNumber(counts.running)} <span class="muted">of {formatNumber(counts.desired)}</span>
        </span>
      </div>
      <InstanceBar {...counts} />
    </div>
  );
}
