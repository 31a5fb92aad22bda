// What a change means to a person. It depends on the change alone, so it holds however far the state has moved on.
import type { Event } from '../../api/apps/events.js';
import type { RevisionStatus } from '../../api/apps/status.js';
import { Task_State } from '../../model/schemas.js';
import { type Cell, cells } from '../cells/cells.js';
import type { Change, DesiredChange, DocumentChange, SlotChange, TaskChange } from '../decision.js';
import { ownerOf } from './process-guids.js';
import { type App, apps } from './records.js';
import { addressOf } from './status.js';

export type Happening = Omit<Event, 'time'>;

const instancesText = (count: number): string => (count === 1 ? '1 instance' : `${count} instances`);

function ofRevision({ number, state, crash }: RevisionStatus): Happening[] {
  const event = (type: string, what: string): Happening[] => [
    { type, message: `revision ${number} ${what}`, revision: number },
  ];
  if (state === 'deploying') return event('deploy-started', 'is deploying');
  if (state === 'live') return event('deploy-succeeded', 'is live');
  if (state === 'superseded') return event('deploy-superseded', 'was superseded by a later apply');
  return state === 'failed' ? event('deploy-failed', `failed, since ${crash?.service} crashed`) : [];
}

function ofApp({ key: app, before, after }: DocumentChange<App>): Happening[] {
  if (!after) return [{ type: 'app-removed', message: 'removed', app }];
  const changed = after.revisions.filter((revision) => !before?.revisions.includes(revision));
  return changed.flatMap(ofRevision).map((event) => ({ ...event, app }));
}

function ofDesired({ before, after }: DesiredChange): Happening[] {
  const { processGuid } = (after ?? before)!;
  const about = { ...ownerOf(processGuid), processGuid };
  if (!after) return [{ type: 'lrp-removed', message: 'no longer desired', ...about }];
  if (!before) return [{ type: 'lrp-desired', message: `desired, with ${instancesText(after.instances)}`, ...about }];
  if (before.instances === after.instances) return [{ type: 'lrp-updated', message: 'updated', ...about }];
  return [
    { type: 'lrp-scaled', message: `scaled from ${before.instances} to ${instancesText(after.instances)}`, ...about },
  ];
}

function ofInstance({ before: { ordinary: was }, after, crash }: SlotChange): Happening | undefined {
  const now = after.ordinary;
  if (was === now) return undefined;
  if (crash) {
    const { exitCode, lastLines } = crash.outcome ?? {};
    const message = `crashed: ${now?.message.crashReason || 'it exited'}`;
    return { type: 'instance-crashed', message, cellId: was?.cellId, exitCode, lastLines };
  }
  if (was?.cellId && was.instanceGuid !== now?.instanceGuid) {
    const { cellId, instanceGuid } = was;
    if (after.suspect?.instanceGuid === instanceGuid)
      return { type: 'instance-lost', message: `lost with ${cellId}`, cellId };
    if (after.evacuating?.instanceGuid === instanceGuid)
      return { type: 'instance-moving', message: `leaving ${cellId}`, cellId };
    return { type: 'instance-stopped', message: 'stopped', cellId };
  }
  if (!now) return undefined;
  const { cellId, placementError } = now;
  if (now.state === 'UNCLAIMED' && placementError && placementError !== was?.placementError) {
    return { type: 'instance-unplaced', message: `cannot be placed: ${placementError}` };
  }
  if (now.state === was?.state) return undefined;
  if (now.state === 'CLAIMED') return { type: 'instance-starting', message: `starting on ${cellId}`, cellId };
  if (now.state !== 'RUNNING') return undefined;
  const address = addressOf(now);
  return { type: 'instance-running', message: `running ${address ? `at ${address}` : `on ${cellId}`}`, cellId };
}

function ofTask({ before, after, silent }: TaskChange): Happening | undefined {
  if (!after || silent) return undefined;
  if (!before) return { type: 'task-desired', message: 'asked to run' };
  if (after.state === Task_State.Pending) return { type: 'task-unplaced', message: `waits: ${after.rejectionReason}` };
  if (after.state === Task_State.Running)
    return { type: 'task-running', message: `running on ${after.cellId}`, cellId: after.cellId };
  if (before.state !== Task_State.Pending && before.state !== Task_State.Running) return undefined;
  const { failed, failureReason, exitCode } = after.message;
  const ending = { cellId: before.cellId || undefined, exitCode };
  if (failed) return { type: 'task-failed', message: `failed: ${failureReason}`, ...ending };
  return { type: 'task-succeeded', message: 'succeeded', ...ending };
}

function ofCell({ key: cellId, before, after }: DocumentChange<Cell>): Happening[] {
  if (before?.status === after?.status) return [];
  const words = {
    present: before ? 'is back' : 'joined',
    leaving: 'is shutting down',
    lost: 'is lost',
    removed: 'removed',
  };
  const status = after?.status ?? 'removed';
  return [{ type: `cell-${status}`, message: words[status], cellId }];
}

export function eventsOf(change: Change): Happening[] {
  if (change.kind === 'desired') return ofDesired(change);
  if (change.kind === 'slot') {
    const { processGuid, index } = change;
    const event = ofInstance(change);
    return event ? [{ ...event, ...ownerOf(processGuid), processGuid, index }] : [];
  }
  if (change.kind === 'task') {
    const { taskGuid, policy } = (change.after ?? change.before)!;
    const { app, name, revision } = policy?.owner ?? {};
    const event = ofTask(change);
    return event ? [{ ...event, ...(app ? { app, name, revision } : {}), taskGuid }] : [];
  }
  if (apps.owns(change)) return ofApp(change);
  return cells.owns(change) ? ofCell(change) : [];
}

/** The app whose status a change may alter. */
export function appTouchedBy(change: Change): string | undefined {
  if (change.kind === 'slot') return ownerOf(change.processGuid)?.app;
  if (change.kind === 'task') return (change.after ?? change.before)!.policy?.owner?.app;
  return apps.owns(change) ? change.key : undefined;
}
