import { answering, type Context, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { apps, isoTime, noSuchApp, noSuchWork } from './records.js';
import { saveApp } from './save.js';

/** During a deploy this scales both revisions, so that the number holds whichever of them stays. */
export function scale(
  state: State,
  { app: name, service, instances }: { app: string; service: string; instances: number },
  context: Context,
): Decision<{ before: number; time: string }> {
  const app = apps.get(state, name);
  if (!app) return noSuchApp(state, name);
  const desired = app.lrps.filter(({ role }) => role !== 'outgoing');
  const own = desired.filter((lrp) => lrp.service === service);
  const newest = own.at(-1);
  if (!newest) return noSuchWork(name, 'running service', service, [...new Set(desired.map((lrp) => lrp.service))]);
  const lrps = app.lrps.map((lrp) => (own.includes(lrp) ? { ...lrp, instances } : lrp));
  return answering(
    { before: newest.instances, time: isoTime(context.nowNs) },
    saveApp(state, { ...app, lrps }, context),
  );
}
