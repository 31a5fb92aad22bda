// The stored form of the state. Changing what a row means needs a new schema version and a migration in the store.
import { decode } from '../../model/messages.js';
import { type Bytes, packText, unpack } from './bytes.js';
import type { Change } from './change.js';
import { mismatchOf } from './mismatch.js';
import {
  DesiredRecord,
  instanceNotes,
  type InstanceNotes,
  InstanceRecord,
  type Presence,
  PRESENCES,
  TaskRecord,
} from './records.js';
import { DESIRED_LRPS, type State } from './state.js';
import { tableNamed } from './table.js';

export interface Row {
  readonly kind: string;
  readonly key: string;
  /** Absent to delete the row. */
  readonly value?: Bytes;
}

const packJson = (value: unknown): Bytes => packText(JSON.stringify(value));
const unpackJson = (bytes: Bytes): unknown => JSON.parse(unpack(bytes).toString());

/** Most instances share their notes with many others. */
let lastWritten: { notes?: InstanceNotes; line: Bytes } = { line: '' };

/** An instance's row is its notes as a line of JSON, which may be empty, and then its message. */
function instanceValue({ notes, bytes }: InstanceRecord): Bytes {
  if (notes !== lastWritten.notes) lastWritten = { notes, line: notes ? packJson(notes) : '' };
  return `${lastWritten.line}\n${bytes}`;
}

/** Neighbouring rows mostly have equal notes, which are then parsed once and shared. */
let lastNotes: { line: Bytes; notes: InstanceNotes; mismatch?: string } | undefined;

function notesIn(line: Bytes): NonNullable<typeof lastNotes> {
  if (lastNotes?.line === line) return lastNotes;
  const notes = unpackJson(line) as InstanceNotes;
  return (lastNotes = { line, notes, mismatch: mismatchOf(instanceNotes, notes) });
}

export function rowsOf(change: Change): Row[] {
  switch (change.kind) {
    case 'desired':
      return [{ kind: DESIRED_LRPS, key: (change.after ?? change.before)!.processGuid, value: change.after?.bytes }];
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

function restoreInstance(state: State, value: Bytes): string | undefined {
  const newline = value.indexOf('\n');
  const { notes, mismatch } = newline > 0 ? notesIn(value.slice(0, newline)) : {};
  const copy = InstanceRecord.fromBytes(value.slice(newline + 1), notes);
  putCopy(state, copy.processGuid, copy.index, PRESENCES[copy.presence], copy);
  return mismatch;
}

function removeInstance(state: State, key: string): undefined {
  const [, processGuid, index, presence] = /^(.*)\/(-?\d+)\/(\w+)$/s.exec(key)!;
  putCopy(state, processGuid!, Number(index), presence as Presence, undefined);
}

function putCopy(state: State, processGuid: string, index: number, presence: Presence, copy?: InstanceRecord): void {
  const before = state.slot(processGuid, index);
  // A computed key is several times slower.
  const after = presence === 'ordinary' ? { ...before, ordinary: copy } : { ...before, [presence]: copy };
  state.apply({ kind: 'slot', processGuid, index, before, after });
}

function restoreDocument(state: State, { kind, key, value }: Row): string | undefined {
  const table = tableNamed(kind);
  const stored = value === undefined ? undefined : unpackJson(value);
  const after = table && value !== undefined ? table.upgrade(stored as never) : stored;
  const before = state.documents(kind).get(key);
  state.apply({ kind: 'document', table: table ?? { name: kind, lifetime: 'durable' }, key, before, after });
  if (value === undefined) return undefined;
  if (!table) return 'no table has that name';
  return table.schema === 'volatile' ? undefined : mismatchOf(table.schema, after);
}

function restoreDesired(state: State, { key, value }: Row): void {
  const before = state.desired.get(key);
  const after = value === undefined ? undefined : DesiredRecord.fromBytes(value);
  if (before ?? after) state.apply({ kind: 'desired', before, after });
}

function restoreTask(state: State, { key, value }: Row): void {
  const before = state.tasks.get(key);
  const after = value === undefined ? undefined : new TaskRecord(decode('Task', unpack(value)));
  if (before ?? after) state.apply({ kind: 'task', before, after });
}

function throwMismatch(message: string): never {
  throw new Error(message);
}

/**
 * Puts a stored row into the state, in place of what that holds for it. Rows may come in any order. One of an unexpected
 * form is kept as it is.
 */
export function restoreRow(state: State, row: Row, report: (message: string) => void = throwMismatch): void {
  const { kind, key, value } = row;
  if (kind === DESIRED_LRPS) return restoreDesired(state, row);
  if (kind === 'task') return restoreTask(state, row);
  if (kind === 'actual-lrp' && value === undefined) return removeInstance(state, key);
  const mismatch = kind === 'actual-lrp' ? restoreInstance(state, value!) : restoreDocument(state, row);
  if (mismatch) report(`the stored ${kind} ${JSON.stringify(key)} is not in a form that skep knows: ${mismatch}`);
}
