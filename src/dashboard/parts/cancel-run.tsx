import type { JSX } from 'preact';
import type { Run } from '../../api/apps/runs.js';
import { call } from '../server/request.js';
import { Action } from './action.js';

export function CancelRun({ run: { id, state } }: { run: Run }): JSX.Element | null {
  if (state !== 'waiting' && state !== 'running') return null;
  return (
    <Action label="Cancel run" title={`Cancel run ${id.slice(0, 8)}`} run={() => call('cancelRun', { id })}>
      <p>{state === 'waiting' ? 'It will not start' : 'It is stopped'}, and is not tried again.</p>
    </Action>
  );
}
