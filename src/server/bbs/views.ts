import { type Bytes, packMessage } from '../../core/state/bytes.js';
import type { DesiredRecord, InstanceRecord, Slot, TaskRecord } from '../../core/state/records.js';
import { desiredLrpView, taskView } from '../../model/views.js';
import { field } from './wire.js';

/** One of the forms in which a route returns a record. */
export type View = Parameters<typeof desiredLrpView>[1] | 'stored';

export function desiredBytes(record: DesiredRecord, view: View): Bytes {
  if (view === 'stored') return record.bytes;
  const stored = record.message;
  const shown = desiredLrpView(stored, view);
  return shown === stored ? record.bytes : packMessage('DesiredLRP', shown);
}

export function taskBytes(record: TaskRecord, view: View): Bytes {
  if (view === 'stored') return record.bytes;
  const stored = record.message;
  const shown = taskView(stored, view);
  return shown === stored ? record.bytes : packMessage('Task', shown);
}

export interface Group {
  readonly instance?: InstanceRecord;
  readonly evacuating?: InstanceRecord;
}

const progressOf = (copy: InstanceRecord | undefined): number =>
  copy ? 1 + ['CLAIMED', 'RUNNING'].indexOf(copy.state) : -1;

/** The older view of a slot, whose instance is whichever of the ordinary and the suspect copy is further along. */
export function groupOf({ ordinary, evacuating, suspect }: Slot): Group {
  return { instance: suspect && progressOf(suspect) > progressOf(ordinary) ? suspect : ordinary, evacuating };
}

export function groupBytes({ instance, evacuating }: Group): Bytes {
  return field(1, instance?.bytes) + field(2, evacuating?.bytes);
}
