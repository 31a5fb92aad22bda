import type { JSX } from 'preact';
import { cellStateOf } from '../../api/cell-state.js';
import { formatMb } from '../../api/format.js';
import type { Overview } from '../../api/overview.js';
import { counted, number } from '../format.js';
import { linkTo } from '../navigation.js';
import { Bar, Empty, Heading, type Parent, Pending } from '../parts/basics.js';
import { RecentEvents } from '../parts/events.js';
import { Problems } from '../parts/problems.js';
import { useLive } from '../server/use-live.js';
import { CellMap } from './cell-map.js';

export function NoProblems(): JSX.Element {
  return (
    <div class="panel all-well good">
      <span class="sign" aria-hidden="true">
        ✓
      </span>
      <p>
        <strong>No problems.</strong>{' '}
        <span class="muted">Every cell is connected, and nothing crashes or waits for room.</span>
      </p>
    </div>
  );
}

function Figure({
  label,
  value,
  note,
  to,
  children,
}: Parent & { label: string; value: string; note: string; to: string }): JSX.Element {
  return (
    <a class="panel figure" href={linkTo([to])}>
      <span class="muted">{label}</span>
      <p>
        <strong>{value}</strong> <span class="muted">{note}</span>
      </p>
      {children}
    </a>
  );
}

function Figures({ apps, instances, tasks, cells, capacity, used }: Overview): JSX.Element {
  const { running, starting, waiting, crashed, unreachable } = instances;
  const all = running + starting + waiting + crashed + unreachable;
  const count = (wanted: string): number =>
    cells.filter((cell) => cellStateOf(cell, cell.containers) === wanted).length;
  const [ready, lost] = [count('ready'), count('lost')];
  return (
    <div class="figures">
      <Figure label="Instances running" value={number(running)} note={`of ${number(all)}`} to="lrps">
        <Bar
          of={all}
          parts={[
            ['good', running],
            ['busy', starting],
            ['warn', waiting],
            ['bad', crashed + unreachable],
          ]}
        />
      </Figure>
      <Figure label="Cells ready" value={number(ready)} note={`of ${number(cells.length)}`} to="cells">
        <Bar
          of={cells.length}
          parts={[
            ['good', ready],
            ['warn', cells.length - ready - lost],
            ['bad', lost],
          ]}
        />
      </Figure>
      <Figure
        label="Memory reserved"
        value={formatMb(used.memoryMb)}
        note={`of ${formatMb(capacity.memoryMb)}`}
        to="cells"
      >
        <Bar of={capacity.memoryMb} parts={[['busy', used.memoryMb]]} />
      </Figure>
      <Figure label="Apps" value={number(apps)} note="" to="apps">
        <span class="muted small">
          {counted(tasks.running, 'task')} running, {number(tasks.pending)} waiting
        </span>
      </Figure>
    </div>
  );
}

export function OverviewView(): JSX.Element {
  const live = useLive('getOverview', {});
  const { data } = live;
  return (
    <>
      <Heading title="Overview" />
      {!data && <Pending live={live} />}
      {data && (
        <div class="columns">
          <div class="stack">
            <Problems problems={data.problems} total={data.problemCount} />
            {data.problemCount === 0 && data.cells.length > 0 && <NoProblems />}
            <Figures {...data} />
            <CellMap cells={data.cells} />
            {data.apps + data.instances.running + data.problemCount === 0 && data.cells.length > 0 && (
              <div class="panel">
                <Empty title="Nothing runs here yet">
                  Write a manifest with <code>skep init</code>, then deploy it with <code>skep apply</code>.
                </Empty>
              </div>
            )}
          </div>
          <RecentEvents title="What changed" filter={{ level: 'change' }} all={linkTo(['timeline'])} />
        </div>
      )}
    </>
  );
}
