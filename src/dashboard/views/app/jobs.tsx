import type { JSX } from 'preact';
import type { Run } from '../../../api/apps/runs.js';
import type { AppStatus } from '../../../api/apps/status.js';
import { duration } from '../../format.js';
import { linkTo } from '../../navigation.js';
import { Action } from '../../parts/action.js';
import { Ago, Badge, CellLink, Empty, Panel } from '../../parts/basics.js';
import { Table } from '../../parts/table.js';
import { Why } from '../../parts/why.js';
import { call } from '../../server/request.js';

function Runs({ app, runs }: { app: string; runs: readonly Run[] }): JSX.Element {
  if (runs.length === 0) return <Empty title="It has not run yet" />;
  const waiting = runs.find(({ state }) => state === 'waiting');
  return (
    <>
      {waiting && <Why guid={waiting.id} />}
      <Table
        rows={runs}
        keyOf={({ id }) => id}
        columns={{
          Run: ({ id }) => (
            <a href={linkTo(['apps', app, 'logs'], { run: id })} title="Show its output">
              <code>{id.slice(0, 8)}</code>
            </a>
          ),
          State: ({ state }) => <Badge state={state} />,
          Started: ({ createdAt }) => <Ago time={createdAt} />,
          Took: ({ createdAt, endedAt }) => endedAt && duration(Date.parse(endedAt) - Date.parse(createdAt)),
          Cell: ({ cellId }) => cellId && <CellLink id={cellId} />,
          Outcome: ({ exitCode, reason }) => reason ?? (exitCode !== undefined && `exit code ${exitCode}`),
        }}
      />
    </>
  );
}

function Job({ app, job: { name, lastRun } }: { app: string; job: AppStatus['jobs'][number] }): JSX.Element {
  return (
    <Panel
      title={name}
      beside={<span class="muted">job</span>}
      controls={
        <Action
          label="Run"
          title={`Run ${app}/${name}`}
          run={() => call('startRun', { id: crypto.randomUUID(), app, name })}
        >
          <p>It runs once, now, with the app's current code and environment.</p>
        </Action>
      }
    >
      <Runs app={app} runs={lastRun ? [lastRun] : []} />
    </Panel>
  );
}

export function Jobs({ app }: { app: AppStatus }): JSX.Element {
  return (
    <>
      {app.jobs.map((job) => (
        <Job key={job.name} app={app.name} job={job} />
      ))}
    </>
  );
}
