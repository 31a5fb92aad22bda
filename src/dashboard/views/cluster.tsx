import type { JSX } from 'preact';
import { Ago, Badge } from '../parts/basics.js';
import { Empty, Heading, Panel, Pending } from '../parts/layout.js';
import { Table } from '../parts/table.js';
import { useLive } from '../server/use-live.js';

const PAUSE_MS = 2000;

function Servers(): JSX.Element {
  const live = useLive('listServers', {}, PAUSE_MS);
  if (!live.data) return <Pending live={live} />;
  return (
    <Table
      rows={live.data.servers}
      keyOf={({ name }) => name}
      columns={{
        Server: ({ name }) => name,
        Status: ({ status }) => <Badge state={status} />,
        Since: ({ since }) => <Ago time={since} />,
        URL: ({ url }) => url && <code>{url}</code>,
      }}
    />
  );
}

function Routers(): JSX.Element {
  const live = useLive('listRouters', {}, PAUSE_MS);
  if (!live.data) return <Pending live={live} />;
  if (live.data.routers.length === 0) {
    return (
      <Empty title="No routers have joined">
        <code>skep token create --role router</code> prints the command that adds one.
      </Empty>
    );
  }
  return (
    <Table
      rows={live.data.routers}
      keyOf={({ name }) => name}
      columns={{
        Router: ({ name }) => name,
        Status: ({ status }) => <Badge state={status} />,
        Since: ({ since }) => since && <Ago time={since} />,
        'HTTP port': ({ httpPort }) => httpPort,
        'TLS port': ({ tlsPort }) => tlsPort,
        'Internal address': ({ internalHost, givesPrivateAddresses }) => (
          <>
            <code>{internalHost}</code> {givesPrivateAddresses && <span class="muted">in use</span>}
          </>
        ),
      }}
    />
  );
}

export function ClusterView(): JSX.Element {
  return (
    <>
      <Heading title="Cluster" />
      <div class="stack">
        <Panel title="Servers">
          <Servers />
        </Panel>
        <Panel title="Routers">
          <Routers />
        </Panel>
      </div>
    </>
  );
}
