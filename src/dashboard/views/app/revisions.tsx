import type { JSX } from 'preact';
import type { AppStatus, RevisionStatus } from '../../../api/apps/status.js';
import { linkTo } from '../../navigation.js';
import { Action } from '../../parts/action.js';
import { Ago, Badge, LastLines, Sentence } from '../../parts/basics.js';
import { Panel } from '../../parts/layout.js';
import { call } from '../../server/request.js';

const stillLive = ({ revision }: AppStatus): string | false =>
  revision !== undefined && ` Revision ${revision} is still live.`;

function Deploying({
  app,
  revision: { number, createdAt, by },
}: {
  app: AppStatus;
  revision: RevisionStatus;
}): JSX.Element {
  const { waitingFor, jobs = [] } = app.deploy ?? {};
  return (
    <div class="notice busy" role="status">
      <p>
        <strong>Revision {number} is deploying</strong>, begun <Ago time={createdAt} />
        {by && ` by ${by}`}.{stillLive(app)}
      </p>
      {waitingFor && (
        <p>
          It waits for <Sentence text={waitingFor} />.
        </p>
      )}
      {jobs.map((job) => (
        <p key={job.name}>
          Job {job.name} <Badge state={job.run?.state ?? 'waiting'} />{' '}
          {job.waitingFor && <span class="muted">for {job.waitingFor}</span>}
        </p>
      ))}
    </div>
  );
}

function Failed({
  app,
  revision: { number, crash, reason, run },
}: {
  app: AppStatus;
  revision: RevisionStatus;
}): JSX.Element {
  const cause = reason ?? (crash && `${crash.service} crashed: ${crash.reason}`);
  return (
    <div class="notice bad">
      <p>
        <strong>Revision {number} failed</strong>
        {cause && (
          <>
            : <Sentence text={cause.replace(/\.$/, '')} />
          </>
        )}
        .{stillLive(app)} {run && <a href={linkTo(['apps', app.name, 'logs'], { run })}>See its output</a>}
      </p>
      <LastLines lines={crash?.lastLines} open />
    </div>
  );
}

export function DeployNotice({ app }: { app: AppStatus }): JSX.Element | null {
  const revision = app.revisions.at(-1);
  if (revision?.state === 'deploying') return <Deploying app={app} revision={revision} />;
  return revision?.state === 'failed' ? <Failed app={app} revision={revision} /> : null;
}

function RollBack({ app, revision }: { app: string; revision: number }): JSX.Element {
  return (
    <Action
      label="Roll back"
      title={`Roll back ${app} to revision ${revision}`}
      run={() => call('rollBackApp', { app, revision })}
    >
      <p>
        Its code, settings and secrets are deployed again, as a new revision. The numbers of instances stay as they are.
      </p>
    </Action>
  );
}

export function Revisions({ app }: { app: AppStatus }): JSX.Element {
  return (
    <Panel title="Revisions">
      <ol class="revisions">
        {app.revisions.toReversed().map(({ number, state, createdAt, by, cause, changed, builds = [] }) => (
          <li key={number}>
            <div>
              <p>
                <strong>Revision {number}</strong> <Badge state={state} />
              </p>
              <p class="muted small">
                <Ago time={createdAt} />
                {by && ` by ${by}`}
                {cause ? ` · ${cause}` : changed.length > 0 && ` · ${changed.join(', ')}`}
                {builds.map(
                  ({ id, names, run }) =>
                    run && (
                      <span key={id}>
                        {' · '}
                        <a href={linkTo(['apps', app.name, 'logs'], { run })}>build of {names[0]}</a>
                      </span>
                    ),
                )}
              </p>
            </div>
            {(state === 'replaced' || (state === 'live' && app.deploy)) && (
              <RollBack app={app.name} revision={number} />
            )}
          </li>
        ))}
      </ol>
    </Panel>
  );
}
