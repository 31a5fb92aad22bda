// What is committed around each call of a provider.
import { accept, answering, type Context, type Decision, refuse, together } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import { noting } from '../../notes.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { afterMoves, movesFor } from './moves.js';
import { deletingWhat, sharerOf } from './objects.js';
import {
  isChanging,
  resourcesOf,
  resourceDeploys,
  resourceKey,
  type ResourceRecord,
  resources,
  type Stage,
} from './records.js';

export type Draft = Omit<ResourceRecord, 'since' | 'unwanted' | 'formerly'>;

const HELD = 'the cluster is held after a restore, so no resource is changed until skep resume';

const ENDINGS: Partial<Record<Stage, string>> = { creating: 'created', updating: 'updated', replacing: 'replaced' };

/** The timeline sees a failure in the record's change, but cannot tell these endings apart. */
function withEvent({ app, name, type }: Draft, ending: string, decision: Decision, cause?: string): Decision {
  const message = `the resource ${name} (${type}) was ${ending}`;
  return noting({ type: `resource-${ending}`, level: 'change', message, cause, app }, decision);
}

/** An apply that came meanwhile may have left the resource out, which stands. */
export function recordResource(state: State, draft: Draft, { nowNs }: Context): Decision {
  const key = resourceKey(draft.app, draft.name);
  const before = resources.get(state, key);
  const { unwanted, formerly } = before ?? {};
  // Only a change that has succeeded lifts the protection.
  const protect = draft.stage === 'ready' ? draft.protect : (before?.protect ?? draft.protect);
  const stored = accept([resources.put(state, key, { ...draft, since: isoTime(nowNs), unwanted, formerly, protect })]);
  const ending = draft.stage === 'ready' && before && ENDINGS[before.stage];
  return ending ? withEvent(draft, ending, stored) : stored;
}

function unlessEnded(state: State, app: string, deployId: string): Decision {
  const deploy = resourceDeploys.get(state, app);
  if (deploy?.id !== deployId || deploy.state !== 'pending') return refuse('ResourceConflict', 'the deploy has ended');
  return isHeld(state) ? refuse('ResourceConflict', HELD) : accept();
}

function unlessInTheWay(state: State, deployId: string, draft: Draft): Decision {
  const other = deletingWhat(state, draft);
  if (!other) return unlessEnded(state, draft.app, deployId);
  const key = resourceKey(other.app, other.name);
  return refuse('ResourceConflict', `${key} has the same object and is deleting it; apply again once that has ended`);
}

/** Answers with the key of another resource that has the same object, which a replacement must then leave alone. */
export function announceChange(
  state: State,
  deployId: string,
  draft: Draft,
  context: Context,
): Decision<string | undefined> {
  const sharer = draft.stage === 'replacing' ? sharerOf(state, draft) : undefined;
  return answering(
    sharer && resourceKey(sharer.app, sharer.name),
    together([unlessInTheWay(state, deployId, draft), recordResource(state, draft, context)]),
  );
}

export function importResource(state: State, deployId: string, draft: Draft, context: Context): Decision {
  const recorded = withEvent(draft, 'imported', recordResource(state, draft, context));
  return together([unlessInTheWay(state, deployId, draft), recorded]);
}

/** Gives records the names that the deploy's `moved_from` ask for. */
export function moveResources(state: State, app: string, deployId: string): Decision {
  const going = unlessEnded(state, app, deployId);
  if (!going.ok) return going;
  const records = resourcesOf(state, app);
  const moves = movesFor(records, resourceDeploys.get(state, app)!.declarations);
  const changed = afterMoves(records, moves).filter((record) => !records.includes(record));
  return together([
    accept(changed.map((record) => resources.put(state, resourceKey(app, record.name), record))),
    ...records
      .filter(({ name }) => moves.has(name))
      .map((record) => dropResource(state, record, 'moved', `it is now called ${moves.get(record.name)}`)),
  ]);
}

export function dropResource(
  state: State,
  record: Draft,
  how: 'deleted' | 'forgotten' | 'moved',
  cause?: string,
): Decision {
  const dropped = accept([resources.put(state, resourceKey(record.app, record.name), undefined)]);
  return withEvent(record, how, dropped, cause);
}

/** For an object that was deleted by hand, or whose provider is lost or hangs in the delete. */
export function forget(state: State, app: string, name: string): Decision {
  const record = resources.get(state, resourceKey(app, name));
  if (!record) return refuse('ResourceNotFound', `${app} has no resource ${JSON.stringify(name)}`);
  if ((isChanging(record) && record.stage !== 'deleting') || resourceDeploys.get(state, app)?.state === 'pending') {
    return refuse('ResourceConflict', `the resources of ${app} are being changed; try again once that has ended`);
  }
  return dropResource(state, record, 'forgotten');
}
