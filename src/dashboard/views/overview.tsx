import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { cellStateOf } from '../../api/cell-state.js';
import { formatMb } from '../../api/format.js';
import type { Overview } from '../../api/overview.js';
import { counted, formatNumber } from '../format.js';
import { linkTo } from '../navigation.js';
import { RecentEvents } from '../parts/events.js';
import { InstanceBar } from '../parts/instances.js';
import { Empty, Heading, type Parent, Pending } from '../parts/layout.js';
import { Bar } from '../parts/meter.js';
import { NoProblems, Problems } from '../parts/problems.js';
import { Role } from '../parts/role.js';
import { useLive } from '../server/use-live.js';
import { CellMap } from './cell-map.js';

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

function CellFigures({ cells, capacity, used }: Overview): JSX.Element {
  const count = (wanted: string): number =>
    cells.filter((cell) => cellStateOf(cell, cell.containers) === wanted).length;
  const [ready, lost] = [count('ready'), count('lost')];
  return (
    <>
      <Figure label="Cells ready" value={formatNumber(ready)} note={`of ${formatNumber(cells.length)}`} to="cells">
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
    </>
  );
}

function Figures({ apps, instances, tasks, children }: Overview & Parent): JSX.Element {
  const { running, starting, waiting, crashed, unreachable } = instances;
  const all = running + starting + waiting + crashed + unreachable;
  return (
    <div class="figures">
      <Figure label="Instances running" value={formatNumber(running)} note={`of ${formatNumber(all)}`} to="lrps">
        <InstanceBar desired={all} {...instances} />
      </Figure>
      {children}
      <Figure label="Apps" value={formatNumber(apps)} note="" to="apps">
        <span class="muted small">
          {counted(tasks.running, 'task')} running, {formatNumber(tasks.pending)} waiting
        </span>
      </Figure>
    </div>
  );
}

export function OverviewView(): JSX.Element {
  const live = useLive('getOverview', {});
  const role = useContext(Role);
  // Until the role is known, a deployer's overview would pass for that of a cluster without cells.
  const data = role && live.data;
  const showsCells = role !== 'deployer';
  const canRun = !showsCells || Boolean(data?.cells.length);
  return (
    <>
      <Heading title="Overview" />
      {!data && <Pending live={live} />}
      {data && (
        <div class="columns">
          <div class="stack">
            <Problems problems={data.problems} total={data.problemCount} />
            {data.problemCount === 0 && canRun && <NoProblems />}
            <Figures {...data}>{showsCells && <CellFigures {...data} />}</Figures>
            {showsCells && <CellMap cells={data.cells} />}
            {data.apps + data.instances.running + data.problemCount === 0 && canRun && (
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
