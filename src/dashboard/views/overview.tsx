import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatMb } from '../../api/format.js';
import type { Overview, Problem } from '../../api/overview.js';
import { counted, number } from '../format.js';
import { linkTo } from '../navigation.js';
import {
  Ago,
  Bar,
  Empty,
  Heading,
  LastLines,
  Panel,
  type Parent,
  Pending,
  Sentence,
  SubjectLink,
} from '../parts/basics.js';
import { RecentEvents } from '../parts/events.js';
import { Obstacles } from '../parts/why.js';
import { useLive } from '../server/use-live.js';
import { CellMap } from './cell-map.js';

const OPEN_AT_FIRST = 2;
const SHOWN_AT_FIRST = 5;

function ProblemEntry({ problem, open }: { problem: Problem; open: boolean }): JSX.Element {
  const { severity, message, since, cause, lastLines, obstacles } = problem;
  return (
    <li class={`problem ${severity === 'critical' ? 'bad' : 'warn'}`}>
      <span class="sign" role="img" aria-label={severity}>
        !
      </span>
      <div>
        <h3>
          <SubjectLink subject={problem} /> {message}
        </h3>
        {cause && !obstacles?.length && (
          <p class="muted">
            <Sentence text={cause} />
          </p>
        )}
        {obstacles && <Obstacles obstacles={obstacles} />}
        <LastLines lines={lastLines} open={open} />
      </div>
      {since && (
        <span class="muted since">
          began <Ago time={since} />
        </span>
      )}
    </li>
  );
}

function Problems({ problems, problemCount, cells }: Overview): JSX.Element | null {
  const [limit, setLimit] = useState(SHOWN_AT_FIRST);
  const shown = problems.slice(0, limit);
  if (problemCount === 0) {
    if (cells.length === 0) return null;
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
  const keyOf = ({ type, app, name, processGuid, taskGuid, cellId, message }: Problem): string =>
    [type, app, name, processGuid ?? taskGuid ?? cellId ?? message].join();
  return (
    <Panel title="Problems" beside={<span class="count bad">{number(problemCount)}</span>}>
      <ol>
        {shown.map((problem, at) => (
          <ProblemEntry key={keyOf(problem)} problem={problem} open={at < OPEN_AT_FIRST} />
        ))}
      </ol>
      {problemCount > shown.length && (
        <footer class="pager">
          <span class="muted">and {number(problemCount - shown.length)} more</span>
          {problems.length > limit && <button onClick={() => setLimit(Infinity)}>Show more</button>}
          <a class="button" href={linkTo(['timeline'], { level: 'problem' })}>
            See the timeline
          </a>
        </footer>
      )}
    </Panel>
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
  const { running, starting, waiting, crashed } = instances;
  const all = running + starting + waiting + crashed;
  const count = (wanted: string): number => cells.filter(({ status }) => status === wanted).length;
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
            ['bad', crashed],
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
            <Problems {...data} />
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
