import type { Subject } from '../api/overview.js';

export { count as counted, formatNumber } from '../api/format.js';

export const clockTime = (time: number | string): string => new Date(time).toTimeString().slice(0, 'hh:mm:ss'.length);

export function subjectName({ app, name, processGuid, taskGuid, cellId }: Subject): string | undefined {
  if (app) return name ? `${app}/${name}` : app;
  return processGuid ?? taskGuid ?? cellId;
}
