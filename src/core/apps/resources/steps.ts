// What is committed around each call of a provider.
import { accept, type Context, type Decision, refuse } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import { noting } from '../../notes.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { isChanging, resourceDeploys, resourceKey, type ResourceRecord, resources, type Stage } from './records.js';

export type Draft = Omit<ResourceRecord, 'since' | 'unwanted'>;

const HELD = 'the cluster is held after a restore, so no resource is changed until skep resume';

const ENDINGS: Partial<Record<Stage, string>> = { creating: 'created', updating: 'updated', replacing: 'replaced' };

function telling({ app, name, type }: Draft, what: string, decision: Decision, problem?: string): Decision {
  const level = problem === undefined ? 'change' : 'problem';
  const message = `the resource ${name} (${type}) ${what === 'failed' ? what : `was ${what}`}`;
  return noting({ type: `resource-${what}`, level, message, cause: problem, app }, decision);
}

/** An apply that came meanwhile may have left the resource out, which stands. */
export function recordResource(state: State, draft: Draft, { nowNs }: Context): Decision {
  const key = resourceKey(draft.app, draft.name);
  const before = resources.get(state, key);
  const stored = accept([resources.put(state, key, { ...draft, since: isoTime(nowNs), unwanted: before?.unwanted })]);
  if (draft.problem !== undefined) return telling(draft, draft.stage, stored, draft.problem);
  const ending = draft.stage === 'ready' && before && ENDINGS[before.stage];
  return ending ? telling(draft, ending, stored) : stored;
}

export function announceChange(state: State, deployId: string, draft: Draft, context: Context): Decision {
  const deploy = resourceDeploys.get(state, draft.app);
  if (deploy?.id !== deployId || deploy.state !== 'pending') return refuse('ResourceConflict', 'the deploy has ended');
  return isHeld(state) ? refuse('ResourceConflict', HELD) : recordResource(state, draft, context);
}

export function dropResource(state: State, record: Draft, how: 'deleted' | 'forgotten'): Decision {
  return telling(record, how, accept([resources.put(state, resourceKey(record.app, record.name), undefined)]));
}

/** For an object that was deleted by hand, or whose provider is lost. */
export function forget(state: State, app: string, name: string): Decision {
  const record = resources.get(state, resourceKey(app, name));
  if (!record) return refuse('ResourceNotFound', `${app} has no resource ${JSON.stringify(name)}`);
  if (isChanging(record) || resourceDeploys.get(state, app)?.state === 'pending') {
    return refuse('ResourceConflict', `the resources of ${app} are being changed; try again once that has ended`);
  }
  return dropResource(state, record, 'forgotten');
}
