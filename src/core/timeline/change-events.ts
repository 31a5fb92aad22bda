// What a change means to a person. Every change passes through here, so the wording waits until an event is kept.
import type { RevisionStatus } from '../../api/apps/status.js';
import type { Level } from '../../api/timeline.js';
import { Task_State } from '../../model/schemas.js';
import { type Build, builds } from '../apps/builds/records.js';
import { ownerOf } from '../apps/process-guids.js';
import { type App, apps } from '../apps/records.js';
import { type ResourceRecord, resources } from '../apps/resources/records.js';
import { addressOf } from '../apps/views/status.js';
import { type Cell, cells } from '../cells/cells.js';
import type { Change, DesiredChange, DocumentChange, SlotChange, TaskChange } from '../decision.js';
import { type Hold, holds } from '../hold/hold.js';
import { type EventDraft, isNote } from '../notes.js';

type Details = Omit<EventDraft, 'type' | 'level'>;

export interface LazyEvent {
  readonly type: string;
  readonly level: Level;
  /** For work, which can come in floods: what it is counted under, and whether that belongs to an app. */
  readonly source?: { readonly key: string; readonly ofApp: boolean };
  describe(): Details;
}

type See = (type: string, level: Level, details: () => Details) => LazyEvent[];

const NOTHING: LazyEvent[] = [];

const instancesText = (count: number): string => (count === 1 ? '1 instance' : `${count} instances`);
const seen = ({ type, level, ...details }: EventDraft): LazyEvent[] => [{ type, level, describe: () => details }];

function aboutProcess(processGuid: string, index?: number): See {
  return (type, level, details) => {
    const owner = ownerOf(processGuid);
    const source = { key: processGuid, ofApp: owner !== undefined };
    // An app's LRPs come and go with its deploys, which have their own events.
    if (owner && index === undefined) level = 'routine';
    return [{ type, level, source, describe: () => ({ ...details(), ...owner, processGuid, index }) }];
  };
}

function ofDesired({ before, after }: DesiredChange): LazyEvent[] {
  const see = aboutProcess((after ?? before)!.processGuid);
  if (!after) return see('lrp-removed', 'change', () => ({ message: 'no longer desired' }));
  const instances = (): string => instancesText(after.wanted);
  if (!before) return see('lrp-desired', 'change', () => ({ message: `desired, with ${instances()}` }));
  if (before.wanted === after.wanted) return see('lrp-updated', 'change', () => ({ message: 'updated' }));
  return see('lrp-scaled', 'change', () => ({ message: `scaled from ${before.wanted} to ${instances()}` }));
}

function ofInstance({ processGuid, index, before: { ordinary: was }, after, crash }: SlotChange): LazyEvent[] {
  const now = after.ordinary;
  if (was === now) return NOTHING;
  const see = aboutProcess(processGuid, index);
  const cause = now?.notes?.cause;
  if (crash) {
    return see('instance-crashed', 'problem', () => ({
      message: 'crashed',
      cause: now?.message.crashReason || 'it exited',
      cellId: was?.cellId,
      exitCode: crash.outcome?.exitCode,
      lastLines: crash.outcome?.lastLines,
    }));
  }
  if (was?.cellId && was.instanceGuid !== now?.instanceGuid) {
    const { cellId, instanceGuid } = was;
    if (after.suspect?.instanceGuid === instanceGuid)
      return see('instance-lost', 'problem', () => ({ message: 'is lost', cause, cellId }));
    if (after.evacuating?.instanceGuid === instanceGuid)
      return see('instance-moving', 'change', () => ({ message: `is moving off ${cellId}`, cause, cellId }));
    return see('instance-stopped', 'routine', () => ({ message: 'stopped', cause, cellId }));
  }
  if (!now) return NOTHING;
  const { cellId, placementError } = now;
  if (now.state === 'UNCLAIMED' && placementError && placementError !== was?.placementError)
    return see('instance-unplaced', 'problem', () => ({ message: 'cannot be placed', cause: placementError }));
  if (now.state === was?.state) return NOTHING;
  if (now.state === 'CLAIMED')
    return see('instance-starting', 'routine', () => ({ message: `starting on ${cellId}`, cause, cellId }));
  if (now.state !== 'RUNNING') return NOTHING;
  return see('instance-running', 'routine', () => {
    const address = addressOf(now);
    return { message: `running on ${cellId}${address ? ` at ${address}` : ''}`, cellId };
  });
}

function ofTask({ before, after, silent, outcome }: TaskChange, hasCaller: boolean): LazyEvent[] {
  // Every task goes in the end, which is news only if someone asked for it.
  if (silent || (!after && !(hasCaller && before?.state === Task_State.Resolving))) return NOTHING;
  const { taskGuid, domain, policy, state, cellId } = (after ?? before)!;
  const { app, name, revision } = policy?.owner ?? {};
  const see: See = (type, level, details) => {
    const source = { key: app ? `${app}/${name}` : domain, ofApp: Boolean(app) };
    return [{ type, level, source, describe: () => ({ ...details(), ...(app && { app, name, revision }), taskGuid }) }];
  };
  if (policy?.build) return NOTHING;
  if (!after) return see('task-deleted', 'routine', () => ({ message: 'deleted' }));
  if (!before) {
    // Only the fetch ahead of a swap names its cell.
    const message = app && policy?.placement?.cellId ? 'asked to fetch the new image and source' : 'asked to run';
    return see('task-desired', 'routine', () => ({ message }));
  }
  if (state === Task_State.Pending)
    return see('task-unplaced', 'problem', () => ({ message: 'cannot be placed', cause: after.rejectionReason }));
  if (state === Task_State.Running)
    return see('task-running', 'routine', () => ({ message: `running on ${cellId}`, cellId }));
  if (before.state !== Task_State.Pending && before.state !== Task_State.Running) return NOTHING;
  const ending = { cellId: before.cellId || undefined, exitCode: outcome?.exitCode };
  if (!after.failed) return see('task-succeeded', 'routine', () => ({ message: 'succeeded', ...ending }));
  return see('task-failed', 'problem', () => ({
    message: 'failed',
    cause: after.message.failureReason,
    ...ending,
    lastLines: outcome?.lastLines,
  }));
}

export function failureOf({ reason, crash }: RevisionStatus): string | undefined {
  return reason ?? (crash && `${crash.service} crashed: ${crash.reason || 'it exited with status 0'}`);
}

function ofRevision(app: string, revision: RevisionStatus): LazyEvent[] {
  const { number, state, crash, cause, changed, by } = revision;
  const see = (type: string, level: Level, what: string, details?: Partial<Details>): LazyEvent[] =>
    seen({ type, level, message: `revision ${number} ${what}`, app, revision: number, ...details });
  const what = changed.length > 0 ? `${changed.join(', ')} changed` : undefined;
  if (state === 'deploying')
    return see('deploy-started', 'change', 'is deploying', { cause: cause ?? (number > 1 ? what : undefined), by });
  if (state === 'live') return see('deploy-succeeded', 'change', 'is live');
  if (state === 'superseded') return see('deploy-superseded', 'change', 'was superseded by a later one');
  if (state !== 'failed') return NOTHING;
  const { exitCode, lastLines } = crash ?? {};
  return see('deploy-failed', 'problem', 'failed', { cause: failureOf(revision), exitCode, lastLines });
}

function ofApp({ key: app, before, after }: DocumentChange<App>): LazyEvent[] {
  if (!after?.revisions.length)
    return before?.revisions.length ? seen({ type: 'app-removed', level: 'change', message: 'removed', app }) : NOTHING;
  const isNews = ({ number, state }: RevisionStatus): boolean =>
    !before?.revisions.some((known) => known.number === number && known.state === state);
  return after.revisions.filter(isNews).flatMap((revision) => ofRevision(app, revision));
}

function ofCell({ key: cellId, before, after }: DocumentChange<Cell>): LazyEvent[] {
  const see = (type: string, level: Level, message: string, cause?: string): LazyEvent[] =>
    seen({ type, level, message, cause, cellId });
  if (!after) return see('cell-removed', 'change', 'removed');
  if (before?.status === after.status) {
    if (!before.drain === !after.drain) return NOTHING;
    return after.drain ? see('cell-draining', 'change', 'is draining') : see('cell-uncordoned', 'change', 'uncordoned');
  }
  if (after.status === 'present') return see('cell-present', 'change', before ? 'is back' : 'joined');
  if (after.status === 'leaving') return see('cell-leaving', 'change', 'is shutting down');
  const cause = before?.status === 'leaving' ? 'it shut down and did not come back' : 'its heartbeats stopped';
  return see('cell-lost', 'problem', 'is lost', cause);
}

function ofResource({ before, after }: DocumentChange<ResourceRecord>): LazyEvent[] {
  const { app, name } = (after ?? before)!;
  const see = (what: string, level: Level, cause?: string): LazyEvent[] =>
    seen({
      type: `resource-${what}`,
      level,
      message: `resource ${name} ${what === 'failed' ? '' : 'is '}${what}`,
      cause,
      app,
    });
  // A record also goes when it is moved or forgotten, so the decision tells which it was.
  if (!after || before?.stage === after.stage) return NOTHING;
  if (after.stage === 'failed' || after.stage === 'interrupted') return see(after.stage, 'problem', after.problem);
  return after.stage === 'ready' ? see('ready', 'change') : NOTHING;
}

function ofBuild({ before, after }: DocumentChange<Build>): LazyEvent[] {
  if (!after || before?.phase === after.phase) return NOTHING;
  const { app, phase, cellId, reason: cause, lastLines } = after;
  const see = (type: string, level: Level, message: string, details?: Partial<Details>): LazyEvent[] =>
    seen({ type: `build-${type}`, level, message, app, cellId, cause, ...details });
  if (phase === 'building') return see('started', 'change', `a build is running on ${cellId}`);
  if (phase === 'done') return see('succeeded', 'change', 'a build succeeded');
  if (phase === 'failed') return see('failed', 'problem', 'a build failed', { lastLines });
  if (phase === 'cancelled') return see('cancelled', 'change', 'a build was cancelled');
  if (phase !== 'queued' || !before) return NOTHING;
  if (!before.endedAt) return see('interrupted', 'problem', 'a build was cut short, and is queued again');
  return see('lost', 'problem', 'a build is made again from its source', { cause: 'no copy of its result is left' });
}

function ofHold({ key, before, after }: DocumentChange<Hold>): LazyEvent[] {
  if (key !== 'cluster' || before?.sinceNs === after?.sinceNs) return NOTHING;
  if (!after) return seen({ type: 'cluster-resumed', level: 'change', message: 'resumed' });
  return seen({ type: 'cluster-held', level: 'problem', message: 'is held until `skep resume`', cause: after.cause });
}

/** It depends on the change alone, so it holds however far the state has moved on. */
export function eventsOf(change: Change, hasCaller = false): readonly LazyEvent[] {
  if (change.kind === 'slot') return ofInstance(change);
  if (change.kind === 'task') return ofTask(change, hasCaller);
  if (change.kind === 'desired') return ofDesired(change);
  if (apps.owns(change)) return ofApp(change);
  if (cells.owns(change)) return ofCell(change);
  if (resources.owns(change)) return ofResource(change);
  if (builds.owns(change)) return ofBuild(change);
  if (holds.owns(change)) return ofHold(change);
  return isNote(change) ? seen(change.draft) : NOTHING;
}

export function draftOf(event: LazyEvent): EventDraft {
  return { type: event.type, level: event.level, ...event.describe() };
}
