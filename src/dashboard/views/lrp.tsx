import type { JSX } from 'preact';
import { formatMb } from '../../api/format.js';
import { linkTo } from '../navigation.js';
import { Ago, Badge } from '../parts/basics.js';
import { RecentEvents } from '../parts/events.js';
import { INSTANCE_STATES, Progress } from '../parts/instances.js';
import { Empty, Facts, Heading, Panel, Pending } from '../parts/layout.js';
import { CellLink, SubjectLink } from '../parts/links.js';
import { Problems } from '../parts/problems.js';
import { Filter, PagedTable, StateChoice, usePageQuery } from '../parts/table.js';
import { UsageCharts } from '../parts/usage.js';
import { Why } from '../parts/why.js';
import { useLive } from '../server/use-live.js';

export function LrpView({ guid }: { guid: string }): JSX.Element {
  const live = useLive('getLrpView', { guid, ...usePageQuery() });
  const { lrp, instances, problems = [] } = live.data ?? {};
  return (
    <>
      <Heading title={guid} under={['LRPs', 'lrps']} note={instances && !lrp && 'It is no longer desired.'} />
      {!instances && <Pending live={live} />}
      {instances && (
        <div class="columns">
          <div class="stack">
            <Problems problems={problems} />
            <Panel
              title="Instances"
              controls={
                <>
                  <Filter label="Filter by state or cell" />
                  <StateChoice states={INSTANCE_STATES} />
                </>
              }
            >
              {Boolean(lrp?.instances.waiting) && <Why guid={guid} />}
              <UsageCharts of={{ processGuid: guid }} running={lrp?.instances.running ?? 0} />
              <PagedTable
                page={instances}
                orders={{ Index: '', State: 'state', Cell: 'cell', Since: 'since', Crashes: 'crashes' }}
                keyOf={({ index, cellId, state }) => `${index} ${cellId} ${state}`}
                columns={{
                  Index: ({ index }) => String(index),
                  State: ({ state }) => <Badge state={state} />,
                  Cell: ({ cellId }) => cellId && <CellLink id={cellId} />,
                  Address: ({ address }) => address && <code>{address}</code>,
                  Since: ({ since }) => <Ago time={since} />,
                  Crashes: ({ crashes }) => crashes,
                  Reason: ({ reason }) => reason,
                }}
                empty={<Empty title="It has no instances" />}
              />
            </Panel>
          </div>
          <div class="stack">
            {lrp && (
              <Panel title="Definition">
                <Facts
                  facts={{
                    Running: <Progress desired={lrp.desired} {...lrp.instances} />,
                    ...(lrp.app && { Service: <SubjectLink subject={lrp} /> }),
                    Domain: lrp.domain,
                    Rootfs: <code>{lrp.rootfs}</code>,
                    Memory: lrp.memoryMb > 0 && formatMb(lrp.memoryMb),
                    Disk: lrp.diskMb > 0 && formatMb(lrp.diskMb),
                    Annotation: lrp.annotation,
                  }}
                />
              </Panel>
            )}
            <RecentEvents title="Timeline" filter={{ guid }} all={linkTo(['timeline'], { guid })} />
          </div>
        </div>
      )}
    </>
  );
}
