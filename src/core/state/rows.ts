// The stored form of the state. Changing what a row means needs a new schema version and a migration in the store.
import { decode } from '../../model/messages.js';
import type { Change } from '../decision.js';
import { type Bytes, packText, unpack } from './bytes.js';
import { DesiredRecord, type InstanceNotes, InstanceRecord, PRESENCES, TaskRecord } from './records.js';
import type { State } from './state.js';
import { Table } from './table.js';

export interface Row {
  readonly kind: string;
  readonly key: string;
  /** Absent to delete the row. */
  readonly value?: Bytes;
}

const packJson = (value: unknown): Bytes => packText(JSON.stringify(value));
const unpackJson = (bytes: Bytes): unknown => JSON.parse(unpack(bytes).toString());

/** An instance's row is its notes as a line of JSON, which may be empty, and then its message. */
const instanceValue = ({ notes, bytes }: InstanceRecord): Bytes => `${notes ? packJson(notes) : ''}\n${bytes}`;

/** Neighbouring rows mostly have equal notes, which are then parsed once and shared. */
let lastNotes: { line: Bytes; notes: InstanceNotes } | undefined;

function notesIn(line: Bytes): InstanceNotes {
  if (lastNotes?.line !== line) lastNotes = { line, notes: unpackJson(line) as InstanceNotes };
  return lastNotes.notes;
}

export function rowsOf(change: Change): Row[] {
  switch (change.kind) {
    case 'desired':
      return [{ kind: 'desired-lrp', key: (change.after ?? change.before)!.processGuid, value: change.after?.bytes }];
    case 'task':
      return [{ kind: 'task', key: (change.after ?? change.before)!.taskGuid, value: change.after?.bytes }];
    case 'slot':
      return PRESENCES.filter((presence) => change.before[presence] !== change.after[presence]).map((presence) => {
        const copy = change.after[presence];
        const key = `${change.processGuid}/${change.index}/${presence}`;
        return { kind: 'actual-lrp', key, value: copy && instanceValue(copy) };
      });
    case 'document': {
      const { table, key, after } = change;
      if (table.lifetime === 'volatile') return [];
      return [{ kind: table.name, key, value: after === undefined ? undefined : packJson(after) }];
    }
  }
}

/** Puts a stored row back into the state. Rows may come in any order. */
export function restoreRow(state: State, { kind, key, value }: Required<Row>): void {
  if (kind === 'desired-lrp') {
    state.apply({ kind: 'desired', after: new DesiredRecord(decode('DesiredLRP', unpack(value)), value) });
  } else if (kind === 'task') {
    state.apply({ kind: 'task', after: new TaskRecord(decode('Task', unpack(value))) });
  } else if (kind === 'actual-lrp') {
    const newline = value.indexOf('\n');
    const notes = newline > 0 ? notesIn(value.slice(0, newline)) : undefined;
    const bytes = value.slice(newline + 1);
    const copy = new InstanceRecord(decode('ActualLRP', unpack(bytes)), notes, bytes);
    const { processGuid, index } = copy;
    const before = state.slot(processGuid, index);
    state.apply({ kind: 'slot', processGuid, index, before, after: { ...before, [PRESENCES[copy.presence]]: copy } });
  } else {
    state.apply({ kind: 'document', table: new Table(kind), key, after: unpackJson(value) });
  }
}
