import { desiredBytes, taskBytes, type View } from '../views.js';
import type { Bytes } from '../../../core/state/bytes.js';
import { field, textField } from '../wire.js';
import type { BbsEvent, Feed } from './event.js';

/** All of these have their one or two records first, and any trace id next. */
function eventOf(subject: string, before: Bytes | undefined, after: Bytes | undefined, traceId: string): BbsEvent {
  if (before !== undefined && after !== undefined) {
    return { name: `${subject}_changed`, message: field(1, before) + field(2, after) + textField(3, traceId) };
  }
  const name = `${subject}_${after === undefined ? 'removed' : 'created'}`;
  return { name, message: field(1, after ?? before) + textField(2, traceId) };
}

export function desiredFeed(view: View): Feed {
  return (change, traceId) => {
    if (change.kind !== 'desired') return [];
    const { before, after } = change;
    return [eventOf('desired_lrp', before && desiredBytes(before, view), after && desiredBytes(after, view), traceId)];
  };
}

export function taskFeed(view: View): Feed {
  return (change) => {
    if (change.kind !== 'task' || change.silent) return [];
    const { before, after } = change;
    return [eventOf('task', before && taskBytes(before, view), after && taskBytes(after, view), '')];
  };
}
