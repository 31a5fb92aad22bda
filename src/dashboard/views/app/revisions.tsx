import type { JSX } from 'preact';
import type { AppStatus } from '../../../api/apps/status.js';
import { Ago, Badge, LastLines, Panel } from '../../parts/basics.js';

export function DeployNotice({ app }: { app: AppStatus }): JSX.Element | null {
  const last = app.revisions.at(-1);
  const stillLive = app.revision !== undefined && ` Revision ${app.revision} is still live.`;
  if (last?.state === 'deploying') {
    return (
      <div class="notice busy" role="status">
        <p>
          <strong>Revision {last.number} is deploying</strong>, begun <Ago time={last.createdAt} />.{stillLive}
        </p>
      </div>
    );
  }
  if (last?.state !== 'failed') return null;
  const { crash } = last;
  return (
    <div class="notice bad">
      <p>
        <strong>Revision {last.number} failed</strong>
        {crash && `: ${crash.service} crashed: ${crash.reason}`}.{stillLive}
      </p>
      <LastLines lines={crash?.lastLines} open />
    </div>
  );
}

export function Revisions({ app }: { app: AppStatus }): JSX.Element {
  return (
    <Panel title="Revisions">
      <ol class="revisions">
        {app.revisions.toReversed().map(({ number, state, createdAt }) => (
          <li key={number}>
            <div>
              <p>
                <strong>Revision {number}</strong> <Badge state={state} />
              </p>
              <p class="muted small">
                <Ago time={createdAt} />
              </p>
            </div>
          </li>
        ))}
      </ol>
    </Panel>
  );
}
