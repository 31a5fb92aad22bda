import { type Bytes, packMessage, unpack } from '../../core/state/bytes.js';
import type { DesiredRecord, InstanceRecord, Slot, TaskRecord } from '../../core/state/records.js';
import { routingInfoOf, schedulingInfoOf } from '../../model/desired-lrps.js';
import { decoderOf } from '../../model/messages.js';
import { desiredLrpView, taskView } from '../../model/views.js';
import { field } from './wire.js';

/** One of the forms in which a route returns a record. */
export type View = Parameters<typeof desiredLrpView>[1] | 'stored';

// Most of an LRP is its actions and its environment, which the lists that Diego's programs poll need not decode.
const metricsIn = decoderOf('DesiredLRP', ['metricsGuid', 'metricTags']);
const INFO = ['processGuid', 'domain', 'logGuid', 'instances', 'routes', 'modificationTag'] as const;
const RESOURCE = ['memoryMb', 'diskMb', 'rootFs', 'maxPids'] as const;
const schedulingIn = decoderOf('DesiredLRP', [...INFO, ...RESOURCE, 'annotation', 'volumeMounts', 'placementTags']);
const routingIn = decoderOf('DesiredLRP', [...INFO, 'metricTags']);

/** Diego's programs poll the same records over and over. A result lasts as long as its record, and is much smaller. */
function memoised(convert: (stored: Uint8Array) => Bytes): (record: DesiredRecord) => Bytes {
  const results = new WeakMap<DesiredRecord, Bytes>();
  return (record) => {
    let result = results.get(record);
    if (result === undefined) results.set(record, (result = convert(unpack(record.bytes))));
    return result;
  };
}

export const schedulingInfoBytes = memoised((stored) =>
  packMessage('DesiredLRPSchedulingInfo', schedulingInfoOf(schedulingIn(stored))),
);

export const routingInfoBytes = memoised((stored) => packMessage('DesiredLRP', routingInfoOf(routingIn(stored))));

/** This view only fills in `metrics_guid` or the tag `source_id` from the other, and a field may stand last. */
const addedInR3 = memoised((bytes) => {
  const stored = metricsIn(bytes);
  const shown = desiredLrpView(stored, 'r3');
  if (shown === stored) return '';
  const { metricsGuid, metricTags } = shown;
  const added = stored.metricsGuid ? { metricTags: { source_id: metricTags.source_id! } } : { metricsGuid };
  return packMessage('DesiredLRP', added);
});

export function desiredBytes(record: DesiredRecord, view: View): Bytes {
  if (view === 'stored') return record.bytes;
  if (view === 'r3') return record.bytes + addedInR3(record);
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
