import type { JSX } from 'preact';
import { cellStateOf } from '../../api/cell-state.js';
import type { CellSummary, DrainItem } from '../../api/cells.js';
import { formatMb } from '../../api/format.js';
import { formatNumber } from '../format.js';
import { linkTo } from '../navigation.js';
import { Action } from '../parts/action.js';
import { Ago, Badge, Chips } from '../parts/basics.js';
import { RecentEvents } from '../parts/events.js';
import { INSTANCE_STATES } from '../parts/instances.js';
import { Empty, Facts, Heading, Panel, Pending } from '../parts/layout.js';
import { SubjectLink } from '../parts/links.js';
import { Meter } from '../parts/meter.js';
import { Problems } from '../parts/problems.js';
import { Filter, PagedTable, StateChoice, Table, usePageQuery } from '../parts/table.js';
import { call } from '../server/request.js';
import { useLive } from '../server/use-live.js';

const MAX_DRAIN_ROWS = 50;

function DrainItems({ items, empty }: { items: readonly DrainItem[]; empty: string }): JSX.Element {
  if (items.length === 0) return <Empty title={empty} />;
  const blockedFirst = items.toSorted((a, b) => Number(b.status === 'blocked') - Number(a.status === 'blocked'));
  return (
    <>
      <Table
        rows={blockedFirst.slice(0, MAX_DRAIN_ROWS)}
        keyOf={(item) => String(items.indexOf(item))}
        columns={{
          Work: ({ name, index }) => (index === undefined ? name : `${name}/${index}`),
          Outlook: ({ status, detail }) => (
            <>
              {status === 'blocked' && <Badge state={status} />} {detail}
            </>
          ),
        }}
      />
      {items.length > MAX_DRAIN_ROWS && <footer class="pager muted">and {items.length - MAX_DRAIN_ROWS} more</footer>}
    </>
  );
}

function DrainPreview({ cell }: { cell: string }): JSX.Element {
  const live = useLive('previewDrain', { cell }, 5000);
  return (
    <div class="panel preview">
      {live.data ? <DrainItems items={live.data.items} empty="Nothing runs there" /> : <Pending live={live} />}
    </div>
  );
}

function DrainProgress({ cell }: { cell: string }): JSX.Element {
  const live = useLive('getDrain', { cell });
  return (
    <Panel title="Drain">
      {live.data ? (
        <DrainItems items={live.data.items} empty="Drained: nothing is left on this cell" />
      ) : (
        <Pending live={live} />
      )}
    </Panel>
  );
}

function DrainAction({ id: cell, draining }: CellSummary): JSX.Element {
  if (draining) {
    return (
      <Action key="uncordon" label="Uncordon" title={`Uncordon ${cell}`} run={() => call('uncordonCell', { cell })}>
        <p>It takes work again. Moves that are not complete are called off.</p>
      </Action>
    );
  }
  return (
    <Action key="drain" label="Drain" title={`Drain ${cell}`} run={() => call('drainCell', { cell })}>
      <p>It gets no more work. Each instance goes on serving until its replacement does.</p>
      <DrainPreview cell={cell} />
    </Action>
  );
}

function Capacity({ used, capacity }: CellSummary): JSX.Element {
  return (
    <Panel title="Reserved capacity">
      <div class="meters">
        <Meter label="Memory" used={used.memoryMb} of={capacity.memoryMb} format={formatMb} />
        <Meter label="Disk" used={used.diskMb} of={capacity.diskMb} format={formatMb} />
        <Meter label="Containers" used={used.containers} of={capacity.containers} format={formatNumber} />
        {Object.entries(capacity.resources).map(([name, amount]) => (
          <Meter key={name} label={name} used={used.resources[name] ?? 0} of={amount} format={formatNumber} />
        ))}
      </div>
    </Panel>
  );
}

function Traits({ zone, address, stacks, tags, labels, taints, volumes }: CellSummary): JSX.Element {
  return (
    <Panel title="Node">
      <Facts
        facts={{
          Zone: zone,
          Address: <code>{address}</code>,
          Stacks: <Chips items={stacks} />,
          Labels: <Chips items={Object.entries(labels).map((label) => label.join('='))} />,
          Taints: (
            <Chips items={taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`)} />
          ),
          Tags: <Chips items={tags} />,
          Volumes: <Chips items={volumes} />,
        }}
      />
    </Panel>
  );
}

export function CellView({ id }: { id: string }): JSX.Element {
  const live = useLive('getCellView', { cell: id, ...usePageQuery() });
  const { data } = live;
  return (
    <>
      <Heading
        title={id}
        under={['Cells', 'cells']}
        badge={data && <Badge state={cellStateOf(data.cell, data.cell.used.containers)} />}
        note={
          data && (
            <>
              {({ lost: 'Lost', stopped: 'Stopped' } as Record<string, string>)[data.cell.status] ?? 'Joined'}{' '}
              <Ago time={data.since} />
            </>
          )
        }
      >
        {data && data.cell.kind !== 'diego' && <DrainAction {...data.cell} />}
      </Heading>
      {!data && <Pending live={live} />}
      {data && (
        <div class="columns">
          <div class="stack">
            <Problems problems={data.problems} />
            {data.cell.draining && <DrainProgress cell={id} />}
            <Capacity {...data.cell} />
            <Panel
              title="Work"
              beside={<span class="count plain">{formatNumber(data.work.total)}</span>}
              controls={
                <>
                  <Filter label="Filter by name or state" />
                  <StateChoice states={INSTANCE_STATES} />
                </>
              }
            >
              <PagedTable
                page={data.work}
                orders={{ Name: '', State: 'state', Since: 'since' }}
                keyOf={({ processGuid, taskGuid, index, state }) => `${processGuid ?? taskGuid} ${index} ${state}`}
                columns={{
                  Name: (work) => (
                    <>
                      <SubjectLink subject={work} index={work.index} />
                      {work.taskGuid && <span class="muted"> task</span>}
                    </>
                  ),
                  State: ({ state }) => <Badge state={state} />,
                  Memory: ({ memoryMb }) => memoryMb > 0 && formatMb(memoryMb),
                  Address: ({ address }) => address && <code>{address}</code>,
                  Since: ({ since }) => <Ago time={since} />,
                }}
                empty={<Empty title="Nothing runs here" />}
              />
            </Panel>
          </div>
          <div class="stack">
            <Traits {...data.cell} />
            <RecentEvents title="Timeline" filter={{ cell: id }} all={linkTo(['timeline'], { cell: id })} />
          </div>
        </div>
      )}
    </>
  );
}
