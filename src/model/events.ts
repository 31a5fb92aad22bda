import { resolveGroup } from './actual-lrps.js';
import type { Message } from './messages.js';
import type { ActualLRPGroup, DesiredLRP } from './schemas.js';
import { desiredLrpView, type View } from './views.js';

/** The name of each event on a stream, and the message that it carries. */
export const EVENT_MESSAGES = {
  desired_lrp_created: 'DesiredLRPCreatedEvent',
  desired_lrp_changed: 'DesiredLRPChangedEvent',
  desired_lrp_removed: 'DesiredLRPRemovedEvent',
  actual_lrp_created: 'ActualLRPCreatedEvent',
  actual_lrp_changed: 'ActualLRPChangedEvent',
  actual_lrp_removed: 'ActualLRPRemovedEvent',
  actual_lrp_crashed: 'ActualLRPCrashedEvent',
  actual_lrp_instance_created: 'ActualLRPInstanceCreatedEvent',
  actual_lrp_instance_changed: 'ActualLRPInstanceChangedEvent',
  actual_lrp_instance_removed: 'ActualLRPInstanceRemovedEvent',
  task_created: 'TaskCreatedEvent',
  task_changed: 'TaskChangedEvent',
  task_removed: 'TaskRemovedEvent',
} as const;

export type EventType = keyof typeof EVENT_MESSAGES;

/** An event, ready for a `switch` on `type`. */
export type BbsEvent<Type extends EventType = EventType> = {
  [Each in Type]: { type: Each; data: Message<(typeof EVENT_MESSAGES)[Each]> };
}[Type];

/** Diego passes this between its own parts. No stream carries it. */
export interface CellDisappearedEvent {
  type: 'cell_disappeared';
  cellIds: string[];
}

/** A record before and after a write. */
export interface Change<Record> {
  before: Record;
  after: Record;
}

function instanceGuidIn(group: ActualLRPGroup | undefined): string | undefined {
  return group && resolveGroup(group).lrp.actualLrpInstanceKey?.instanceGuid;
}

function guidIn(event: BbsEvent): string | undefined {
  switch (event.type) {
    case 'desired_lrp_created':
    case 'desired_lrp_removed':
      return event.data.desiredLrp?.processGuid;
    case 'desired_lrp_changed':
      return event.data.before?.processGuid;
    case 'actual_lrp_created':
    case 'actual_lrp_removed':
      return instanceGuidIn(event.data.actualLrpGroup);
    case 'actual_lrp_changed':
      return instanceGuidIn(event.data.before);
    case 'actual_lrp_instance_created':
    case 'actual_lrp_instance_removed':
      return event.data.actualLrp?.actualLrpInstanceKey?.instanceGuid;
    case 'actual_lrp_instance_changed':
    case 'actual_lrp_crashed':
      return event.data.actualLrpInstanceKey?.instanceGuid;
    case 'task_created':
    case 'task_removed':
      return event.data.task?.taskGuid;
    case 'task_changed':
      return event.data.before?.taskGuid;
  }
}

/** The process, instance or task guid that an event is about. An unclaimed instance has none, so it gives ''. */
export function eventKey(event: BbsEvent): string {
  return guidIn(event) ?? '';
}

/** The event with its desired LRPs in an older form. */
export function desiredLrpEventView(event: BbsEvent, view: View): BbsEvent {
  const convert = (lrp: DesiredLRP | undefined): DesiredLRP | undefined => lrp && desiredLrpView(lrp, view);
  switch (event.type) {
    case 'desired_lrp_created':
    case 'desired_lrp_removed':
      return { ...event, data: { ...event.data, desiredLrp: convert(event.data.desiredLrp) } } as BbsEvent;
    case 'desired_lrp_changed':
      return {
        ...event,
        data: { ...event.data, before: convert(event.data.before), after: convert(event.data.after) },
      };
    default:
      return event;
  }
}
