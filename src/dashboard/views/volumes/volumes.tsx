import type { JSX } from 'preact';
import { formatBytes } from '../../../api/format.js';
import type { VolumeSummary } from '../../../api/volumes/endpoints.js';
import type { VolumeOperation } from '../../../api/volumes/operations.js';
import { describeOperation, nameOfOperation } from '../../../api/volumes/words.js';
import { formatNumber } from '../../format.js';
import { linkTo } from '../../navigation.js';
import { Ago, Badge, Sentence } from '../../parts/basics.js';
import { Empty, Heading, Panel, Pending } from '../../parts/layout.js';
import { CellLink } from '../../parts/links.js';
import { Filter, Table, usePageQuery } from '../../parts/table.js';
import type { OutputOf } from '../../server/routes.js';
import { useLive } from '../../server/use-live.js';

const PAUSE_MS = 2000;
const MOST_ROWS = 200;

type Listing = OutputOf<'listVolumes'>;

export function narrowed(
  { volumes, operations, failures }: Listing,
  isWanted: (name: string, cellId: string) => boolean,
): Listing {
  const concerns = ({ volumes: ids, service, cellId }: VolumeOperation): boolean =>
    [service, ...ids].some((name) => isWanted(name, cellId));
  return {
    volumes: volumes.filter(({ id, cellId }) => isWanted(id, cellId)),
    operations: operations.filter(concerns),
    failures: failures.filter(concerns),
  };
}

/** A raw LRP's volume belongs to no service, and so has no page. */
function VolumeName({ id, service }: VolumeSummary): JSX.Element {
  return id === service ? <>{id}</> : <a href={linkTo(['volumes', ...service.split('/')])}>{id}</a>;
}

/** With what is being done to them, and what failed last. */
export function VolumeTable({ volumes, operations, failures }: Listing): JSX.Element {
  return (
    <>
      {[...operations, ...failures].map((operation) => (
        <div key={operation.id} class={`notice ${operation.endedAt ? 'bad' : 'busy'}`}>
          <p>
            <strong>
              {operation.service}: {nameOfOperation(operation)}
            </strong>
            , <Ago time={operation.endedAt ?? operation.startedAt} />: <Sentence text={describeOperation(operation)} />
          </p>
        </div>
      ))}
      {volumes.length > 0 && (
        <Table
          rows={volumes.slice(0, MOST_ROWS)}
          keyOf={({ id, cellId, state, copy }) => `${id} ${cellId} ${state} ${copy}`}
          columns={{
            Volume: (volume) => <VolumeName {...volume} />,
            State: ({ state, copy, keptAt }) => (
              <>
                <Badge state={state.replace('-', ' ')} />{' '}
                {keptAt && (
                  <span class="muted">
                    <Ago time={keptAt} />, copy <code>{copy}</code>
                  </span>
                )}
              </>
            ),
            Cell: ({ cellId, connected }) => (
              <>
                <CellLink id={cellId} /> {!connected && <Badge state="disconnected" />}
              </>
            ),
            Size: ({ bytes }) => bytes !== undefined && formatBytes(bytes),
            'Last backup': ({ lastBackup, copy, state }) =>
              lastBackup ? <Ago time={lastBackup.time} /> : !copy && state !== 'unclaimed' && 'never',
          }}
        />
      )}
      {volumes.length > MOST_ROWS && (
        <footer class="pager">
          <span class="muted">
            The first {MOST_ROWS} of {formatNumber(volumes.length)}
          </span>
        </footer>
      )}
    </>
  );
}

export function AppVolumes({ app }: { app: string }): JSX.Element | null {
  const { data } = useLive('listVolumes', { app }, PAUSE_MS);
  if (!data?.volumes.length) return null;
  return (
    <Panel title="Volumes">
      <VolumeTable {...data} />
    </Panel>
  );
}

export function VolumesView(): JSX.Element {
  const live = useLive('listVolumes', {}, PAUSE_MS);
  const wanted = usePageQuery().q?.trim().toLowerCase() ?? '';
  const shown = live.data && narrowed(live.data, (name, cellId) => `${name} ${cellId}`.toLowerCase().includes(wanted));
  return (
    <>
      <Heading title="Volumes">
        <Filter label="Filter by name or cell" />
      </Heading>
      <div class="panel">
        {shown ? <VolumeTable {...shown} /> : <Pending live={live} />}
        {shown?.volumes.length === 0 &&
          (wanted ? (
            <Empty title="Nothing matches this filter" />
          ) : (
            <Empty title="There are no volumes">
              A service gets one with <code>volumes</code> in its manifest.
            </Empty>
          ))}
      </div>
    </>
  );
}
