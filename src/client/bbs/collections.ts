import { create } from '../../model/messages.js';
import type { ActualLRP, ActualLRPInfo, ActualLRPInstanceChangedEvent, ModificationTag } from '../../model/schemas.js';
import { desiredLrpView } from '../../model/views.js';
import type { Collection, Step } from './watch.js';

interface Tagged {
  modificationTag?: ModificationTag;
}

function hasOlderTag({ modificationTag: tag }: Tagged, { modificationTag: known }: Tagged): boolean {
  return tag !== undefined && tag.epoch === known?.epoch && tag.index < known.index;
}

const put = <Record>(record: Record | undefined): Step<Record>[] => (record ? [{ put: record }] : []);
const remove = <Record>(record: Record | undefined): Step<Record>[] => (record ? [{ remove: record }] : []);

export const DESIRED_LRPS: Collection<'DesiredLRP'> = {
  name: 'DesiredLRP',
  keyOf: (lrp) => lrp.processGuid,
  domainOf: (lrp) => lrp.domain,
  isOlder: hasOlderTag,
  removes: () => true,
  stepsOf({ type, data }) {
    if (type === 'desired_lrp_removed') return remove(data.desiredLrp);
    const lrp =
      type === 'desired_lrp_created' ? data.desiredLrp : type === 'desired_lrp_changed' ? data.after : undefined;
    // Lists fill in `metrics_guid`, and events do not.
    return put(lrp && desiredLrpView(lrp, 'r3'));
  },
};

export const TASKS: Collection<'Task'> = {
  name: 'Task',
  keyOf: (task) => task.taskGuid,
  domainOf: (task) => task.domain,
  // Tasks have no tag, and their times come from a clock that may step back.
  isOlder: () => false,
  removes: () => true,
  stepsOf({ type, data }) {
    if (type === 'task_removed') return remove(data.task);
    return put(type === 'task_created' ? data.task : type === 'task_changed' ? data.after : undefined);
  },
};

function instanceKeyOf({ actualLrpKey: key, presence }: ActualLRP): string {
  return `${presence} ${key?.index} ${key?.processGuid}`;
}

function stepsOfChange(event: ActualLRPInstanceChangedEvent, known: ReadonlyMap<string, ActualLRP>): Step<ActualLRP>[] {
  const { actualLrpKey, actualLrpInstanceKey } = event;
  const instanceOf = ({ $typeName, ...info }: ActualLRPInfo): ActualLRP =>
    create('ActualLRP', { ...info, actualLrpKey, actualLrpInstanceKey });
  if (!event.before || !event.after) return [];
  const [before, after] = [instanceOf(event.before), instanceOf(event.after)];
  // The event lacks these two fields.
  const { metricTags, actualLrpInternalRoutes } = known.get(instanceKeyOf(before)) ?? after;
  const steps = put({ ...after, metricTags, actualLrpInternalRoutes });
  return before.presence === after.presence ? steps : [...steps, ...remove(before)];
}

export const ACTUAL_LRPS: Collection<'ActualLRP'> = {
  name: 'ActualLRP',
  keyOf: instanceKeyOf,
  domainOf: (lrp) => lrp.actualLrpKey?.domain,
  isOlder: hasOlderTag,
  // A return to UNCLAIMED comes as the new record's creation, and then the old one's removal.
  removes: (removed, known) => removed.actualLrpInstanceKey?.instanceGuid === known.actualLrpInstanceKey?.instanceGuid,
  stepsOf({ type, data }, known) {
    if (type === 'actual_lrp_instance_created') return put(data.actualLrp);
    if (type === 'actual_lrp_instance_removed') return remove(data.actualLrp);
    return type === 'actual_lrp_instance_changed' ? stepsOfChange(data, known) : [];
  },
};
