// Instances and tasks as the keys of one work queue. A guid may hold any character, so it stands last.

export const taskKey = (taskGuid: string): string => `task ${taskGuid}`;

export const slotKey = ({ index, processGuid }: { index: number; processGuid: string }): string =>
  `${index} ${processGuid}`;

export function parseSlotKey(key: string): { index: number; processGuid: string } {
  return { index: parseInt(key), processGuid: key.slice(key.indexOf(' ') + 1) };
}

/** Undefined for the key of a slot. */
export function taskGuidIn(key: string): string | undefined {
  return key.startsWith('task ') ? key.slice('task '.length) : undefined;
}
