import type { JSX } from 'preact';
import { Ago, Badge } from '../../parts/basics.js';
import { Panel } from '../../parts/layout.js';
import { Table } from '../../parts/table.js';
import { useLive } from '../../server/use-live.js';

export function Resources({ app }: { app: string }): JSX.Element | null {
  const resources = useLive('listResources', { app }, 2000).data?.resources;
  if (!resources?.length) return null;
  return (
    <Panel title="Resources">
      <Table
        rows={resources}
        keyOf={({ name }) => name}
        columns={{
          Resource: ({ name }) => name,
          State: ({ state, problem }) => (
            <>
              <Badge state={state} /> {problem}
            </>
          ),
          Type: ({ type }) => <code>{type}</code>,
          'Provider version': ({ providerVersion }) => providerVersion,
          Since: ({ since }) => <Ago time={since} />,
        }}
      />
    </Panel>
  );
}
