import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { shortId } from '../../../api/backups/choose.js';
import { formatBytes } from '../../../api/format.js';
import { formatNumber } from '../../format.js';
import { Action } from '../../parts/action.js';
import { Ago, Sentence } from '../../parts/basics.js';
import { Empty, Heading, Panel, Pending } from '../../parts/layout.js';
import { Table } from '../../parts/table.js';
import { call } from '../../server/request.js';
import { useLive } from '../../server/use-live.js';
import { narrowed, VolumeTable } from './volumes.js';

/** Each listing has a cell run restic, and the storage may charge for it. */
const SNAPSHOTS_PAUSE_MS = 60_000;
const ROWS_AT_A_TIME = 50;

interface Names {
  app: string;
  service: string;
}

function Snapshots({ app, service }: Names): JSX.Element {
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  const live = useLive('listSnapshots', { app, service }, SNAPSHOTS_PAUSE_MS);
  if (live.refusal) {
    return (
      <Empty title="The snapshots cannot be listed">
        <Sentence text={live.refusal} />
      </Empty>
    );
  }
  if (!live.data) return <Pending live={live} />;
  const { snapshots, cluster } = live.data;
  if (snapshots.length === 0) return <Empty title="It has no snapshots" />;
  return (
    <>
      <Table
        rows={snapshots.slice(-limit).reverse()}
        keyOf={({ id }) => id}
        columns={{
          Snapshot: ({ id }) => <code>{shortId(id)}</code>,
          Taken: ({ time }) => <Ago time={time} />,
          Size: ({ bytes }) => formatBytes(bytes),
          Holds: (one) =>
            `${one.kind === 'dump' ? 'a dump' : one.volumes.join(', ')}${one.cluster === cluster ? '' : ', of another cluster'}`,
        }}
      />
      <footer class="pager">
        <span class="muted">
          <Sentence text={`To restore one, run \`skep volume restore ${app}/${service} SNAPSHOT\`.`} />
        </span>
        {snapshots.length > limit && (
          <button onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
            Earlier snapshots ({formatNumber(snapshots.length - limit)})
          </button>
        )}
      </footer>
    </>
  );
}

export function ServiceVolumesView({ app, service }: Names): JSX.Element {
  const name = `${app}/${service}`;
  const live = useLive('listVolumes', { app });
  const own = live.data && narrowed(live.data, (id) => `${id}/`.startsWith(`${name}/`));
  const volume = own?.volumes.find(({ state }) => state === 'in-use' || state === 'unused');
  const lastSnapshot = own?.volumes.find(({ lastBackup }) => lastBackup)?.lastBackup?.snapshot;
  return (
    <>
      <Heading title={name} under={['Volumes', 'volumes']}>
        {volume && (
          <Action label="Back up now" title={`Back up ${name} now`} run={() => call('backUpVolumes', { app, service })}>
            <p>
              Its volumes are copied while it runs, and it is paused for a moment at the end. If it has a{' '}
              <code>backup.command</code>, that runs instead.
            </p>
          </Action>
        )}
      </Heading>
      <div class="stack">
        <Panel title="Volumes">
          {own ? <VolumeTable {...own} /> : <Pending live={live} />}
          {own?.volumes.length === 0 && <Empty title="It has no volumes" />}
        </Panel>
        {/* The key has them listed again after each backup. */}
        <Panel title="Snapshots">{own && <Snapshots key={lastSnapshot} app={app} service={service} />}</Panel>
      </div>
    </>
  );
}
