import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Run } from '../../../api/apps/runs.js';
import type { AppStatus } from '../../../api/apps/status.js';
import { formatSpan } from '../../../api/format.js';
import { linkTo } from '../../navigation.js';
import { Action } from '../../parts/action.js';
import { Ago, Badge, LastLines } from '../../parts/basics.js';
import { CancelRun } from '../../parts/cancel-run.js';
import { Empty, Panel } from '../../parts/layout.js';
import { CellLink } from '../../parts/links.js';
import { Table } from '../../parts/table.js';
import { Why } from '../../parts/why.js';
import { call } from '../../server/request.js';
import { useLive } from '../../server/use-live.js';

const [FEW_RUNS, MANY_RUNS] = [5, 100];

/** `last` is the newest that was not skipped. */
function Runs({ app, runs, last }: { app: string; runs: readonly Run[]; last?: Run }): JSX.Element {
  const waiting = runs.find(({ state }) => state === 'waiting');
  if (runs.length === 0) return <Empty title="It has not run yet" />;
  return (
    <>
      {waiting && <Why guid={waiting.id} />}
      {last?.state === 'failed' && (
        <div class="notice bad">
          <p>
            <strong>The last run failed</strong>: {last.reason}
          </p>
          <LastLines lines={last.lastLines} open />
        </div>
      )}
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
          By: ({ trigger, by, attempt }) =>
            `${trigger === 'request' ? (by ?? trigger) : trigger}${attempt ? `, attempt ${attempt}` : ''}`,
          Took: ({ createdAt, endedAt }) => endedAt && formatSpan(Date.parse(endedAt) - Date.parse(createdAt)),
          Cell: ({ cellId }) => cellId && <CellLink id={cellId} />,
          Outcome: (run) => (
            <>
              {run.exitCode === undefined ? run.reason : `exit code ${run.exitCode}`} <CancelRun run={run} />
            </>
          ),
        }}
      />
    </>
  );
}

export function Job({
  app,
  job: { name, schedule, lastRun },
}: {
  app: string;
  job: AppStatus['jobs'][number];
}): JSX.Element {
  const [limit, setLimit] = useState(FEW_RUNS);
  const runs = useLive('listRuns', { app, name, limit: limit + 1 }, 2000).data?.runs;
  return (
    <Panel
      title={name}
      beside={
        <span class="muted">
          job
          {schedule && (
            <>
              {' '}
              · <code>{schedule.cron}</code> {schedule.timezone}
            </>
          )}
          {schedule?.next && (
            <>
              {' '}
              · next <Ago time={schedule.next} />
            </>
          )}
        </span>
      }
      controls={
        <Action label="Run" title={`Run ${app}/${name}`} run={(_, id) => call('startRun', { id, app, name })}>
          <p>It runs once, now, with the app's current code and environment.</p>
        </Action>
      }
    >
      {runs && <Runs app={app} runs={runs.slice(0, limit)} last={lastRun} />}
      {runs && runs.length > limit && limit === FEW_RUNS && (
        <footer class="pager">
          <button onClick={() => setLimit(MANY_RUNS)}>Earlier runs</button>
        </footer>
      )}
    </Panel>
  );
}
