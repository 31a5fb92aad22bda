// What a decision tells the timeline beyond its changes. A note is a change that alters nothing and is never stored.
import type { Event } from '../api/timeline.js';
import type { Change, Decide, Decision, DocumentChange } from './decision.js';
import { Table } from './state/table.js';
import type { Viewer } from './viewer.js';

export type EventDraft = Omit<Event, 'id' | 'time'>;

export interface Note extends DocumentChange {
  readonly draft: EventDraft;
}

const notes = new Table<unknown>('timeline-note', 'volatile');

const note = (draft: EventDraft): Note => ({ kind: 'document', table: notes, key: '', draft });

export function isNote(change: Change): change is Note {
  return notes.owns(change);
}

/** The decision, whose events will name the caller. Apply this last: `together` keeps no callers. */
export function by<Value>(caller: string, decide: Decide<Value>): Decide<Value> {
  return (state, context) => {
    const decision = decide(state, context);
    return decision.ok ? { caller, ...decision } : decision;
  };
}

/** The decision within this caller's rights. Its events will name the caller. */
export function askedBy<Value>(viewer: Viewer, decide: Decide<Value>): Decide<Value> {
  return by(viewer.name, (state, context) => decide(state, { ...context, viewer }));
}

/** The decision with an event that its changes do not show, such as a scheduled run that was skipped. */
export function noting<Value>(draft: EventDraft, decision: Decision<Value>): Decision<Value> {
  return decision.ok ? { ...decision, changes: [note(draft), ...decision.changes] } : decision;
}
