import type { DesiredRecord, TaskRecord } from './state/records.js';
import type { State } from './state/state.js';

/** `app/name` for an app's work, else its guid. */
export function nameOf(record: DesiredRecord | TaskRecord): string {
  const owner = record.policy?.owner;
  if (owner) return owner.name ? `${owner.app}/${owner.name}` : owner.app;
  return 'taskGuid' in record ? record.taskGuid : record.processGuid;
}

export function nameOfProcess(state: State, processGuid: string): string {
  const desired = state.desired.get(processGuid);
  return desired ? nameOf(desired) : processGuid;
}
