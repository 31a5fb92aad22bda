// The tables of everything of one kind.
import type { JSX } from 'preact';
import { cellStateOf } from '../../api/cell-state.js';
import { formatMb } from '../../api/format.js';
import type { Page } from '../../api/overview.js';
import { formatNumber } from '../format.js';
import { linkTo } from '../navigation.js';
import { Ago, Badge, Chips } from '../parts/basics.js';
import { Progress } from '../parts/instances.js';
import { Empty, Heading, Pending } from '../parts/layout.js';
import { CellLink, SubjectLink } from '../parts/links.js';
import { Meter } from '../parts/meter.js';
import { type Columns, Filter, type Orders, PagedTable, StateChoice, usePageQuery } from '../parts/table.js';
import { Why } from '../parts/why.js';
import { type Live, useLive } from '../server/use-live.js';
import { NO_CELLS } from './cell-map.js';

interface ListProps<Row> {
  title: string;
  note?: string;
  filter: string;
  states: readonly string[];
  orders: Orders;
  live: Live<Page<Row>>;
  columns: Columns<Row>;
  keyOf: (row: Row) => string;
  empty: JSX.Element;
}

function List<Row>({ title, note, filter, states, live, ...table }: ListProps<Row>): JSX.Element {
  return (
    <>
      <Heading
        title={title}
        note={note}
        badge={live.data && <span class="count plain">{formatNumber(live.data.total)}</span>}
      >
        <Filter label={filter} />
        <StateChoice states={states} />
      </Heading>
      <div class="panel">{live.data ? <PagedTable page={live.data} {...table} /> : <Pending live={live} />}</div>
    </>
  );
}

export function AppsView(): JSX.Element {
  return (
    <List
      title="Apps"
      filter="Filter by name or state"
      states={['healthy', 'degraded', 'deploying', 'failed', 'removing']}
      orders={{ App: '', State: 'state', Deployed: 'deployed' }}
      live={useLive('pageApps', usePageQuery())}
      keyOf={({ name }) => name}
      columns={{
        App: ({ name }) => <SubjectLink subject={{ app: name }} />,
        State: ({ state }) => <Badge state={state} />,
        Healthy: ({ healthy, desired }) => <Progress running={healthy} desired={desired} />,
        'Services and jobs': ({ services, jobs }) => <Chips items={[...services, ...jobs]} />,
        Revision: ({ revision }) => revision,
        Deployed: ({ deployedAt }) => deployedAt && <Ago time={deployedAt} />,
      }}
      empty={
        <Empty title="No apps yet">
          Write a manifest with <code>skep init</code>, then deploy it with <code>skep apply</code>.
        </Empty>
      }
    />
  );
}

export function CellsView(): JSX.Element {
  return (
    <List
      title="Cells"
      filter="Filter by id, zone, status or label"
      states={['ready', 'draining', 'drained', 'faulty', 'disconnected', 'stopped', 'lost']}
      orders={{ Cell: '', Status: 'state', Zone: 'zone', Memory: 'memory', Disk: 'disk', Containers: 'containers' }}
      live={useLive('pageCells', usePageQuery())}
      keyOf={({ id }) => id}
      columns={{
        Cell: ({ id }) => <SubjectLink subject={{ cellId: id }} />,
        Status: (cell) => <Badge state={cellStateOf(cell, cell.used.containers)} />,
        Zone: ({ zone }) => zone,
        Memory: ({ used, capacity }) => <Meter used={used.memoryMb} of={capacity.memoryMb} format={formatMb} />,
        Disk: ({ used, capacity }) => <Meter used={used.diskMb} of={capacity.diskMb} format={formatMb} />,
        Containers: ({ used, capacity }) => (
          <Meter used={used.containers} of={capacity.containers} format={formatNumber} />
        ),
      }}
      empty={NO_CELLS}
    />
  );
}

export function LrpsView(): JSX.Element {
  return (
    <List
      title="LRPs"
      note="Long-running processes: the services of apps, and whatever BBS clients have desired."
      filter="Filter by name, guid or domain"
      states={['running', 'incomplete']}
      orders={{ 'Process guid': '', Domain: 'domain', Running: 'state', Memory: 'memory' }}
      live={useLive('pageLrps', usePageQuery())}
      keyOf={({ processGuid }) => processGuid}
      columns={{
        'Process guid': ({ processGuid }) => <SubjectLink subject={{ processGuid }} />,
        Domain: ({ domain }) => domain,
        Running: ({ desired, instances }) => <Progress desired={desired} {...instances} />,
        Memory: ({ memoryMb }) => memoryMb > 0 && formatMb(memoryMb),
        Annotation: ({ annotation }) => annotation && <span class="clipped muted">{annotation}</span>,
      }}
      empty={
        <Empty title="No LRPs are desired">
          Deploy an app with <code>skep apply</code>, or see <code>skep lrp --help</code>.
        </Empty>
      }
    />
  );
}

export function TasksView(): JSX.Element {
  const live = useLive('pageTasks', usePageQuery());
  const firstWaiting = live.data?.items.filter(({ state, reason }) => state === 'waiting' && reason).slice(0, 3);
  return (
    <List
      title="Tasks"
      note="Work that runs once. A task is listed until it has been resolved or has expired."
      filter="Filter by guid, domain or state"
      states={['waiting', 'running', 'succeeded', 'failed']}
      orders={{ 'Task guid': 'guid', State: 'state', Domain: 'domain', Cell: 'cell', Age: '' }}
      live={live}
      keyOf={({ taskGuid }) => taskGuid}
      columns={{
        'Task guid': (task) => (
          <>
            <a class="subject" href={linkTo(['tasks', task.taskGuid])}>
              {task.taskGuid}
            </a>
            {task.app && (
              <p class="small">
                <SubjectLink subject={task} />
              </p>
            )}
          </>
        ),
        State: ({ state }) => <Badge state={state} />,
        Domain: ({ domain }) => domain,
        Cell: ({ cellId }) => cellId && <CellLink id={cellId} />,
        Age: ({ createdAt }) => <Ago time={createdAt} />,
        Reason: (task) => (firstWaiting?.includes(task) ? <Why guid={task.taskGuid} /> : task.reason),
        Annotation: ({ annotation }) => annotation && <span class="clipped muted">{annotation}</span>,
      }}
      empty={
        <Empty title="No tasks">
          Start one with <code>skep run -- COMMAND</code>.
        </Empty>
      }
    />
  );
}
