import { answering, type Context, type Decision, refuse } from '../../decision.js';
import { type EventDraft, noting } from '../../notes.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { activeContents, apps, isPreparing } from '../records.js';
import { noSuchApp, noSuchWork } from '../refusals.js';
import { saveApp } from './save.js';

/** During a deploy this scales both revisions, so that the number holds whichever of them stays. */
export function scale(
  state: State,
  { app: name, service, instances }: { app: string; service: string; instances: number },
  context: Context,
): Decision<{ before: number; time: string; pausesAutoscaling?: boolean }> {
  const app = apps.get(state, name);
  if (!app) return noSuchApp(state, name);
  const desired = app.lrps.filter(({ role }) => role !== 'outgoing');
  const own = desired.filter((lrp) => lrp.service === service);
  const newest = own.at(-1);
  if (!newest) return noSuchWork(name, 'running service', service, [...new Set(desired.map((lrp) => lrp.service))]);
  if (isPreparing(app)) return refuse('ResourceConflict', `${name} is preparing a deploy. Scale it after that.`);
  if (instances > 1 && own.some(({ hasVolumes }) => hasVolumes)) {
    return refuse('InvalidRequest', `${name}/${service} has volumes, so it cannot have more than one instance`);
  }
  if (own.some(({ cells }) => cells)) {
    const advice = 'Change its "placement" or "instances", and apply that.';
    return refuse('InvalidRequest', `${name}/${service} runs once on each cell, so it has no number to set. ${advice}`);
  }
  const pausesAutoscaling = activeContents(state, app).some(({ services }) =>
    services.some((one) => one.name === service && one.autoscale),
  );
  const scaledByHand = pausesAutoscaling ? [...new Set(app.scaledByHand).add(service)] : app.scaledByHand;
  const answer = {
    before: newest.instances,
    time: isoTime(context.nowNs),
    ...(pausesAutoscaling && { pausesAutoscaling }),
  };
  const lrps = app.lrps.map((lrp) =>
    own.includes(lrp)
      ? { ...lrp, instances, beforeDeploy: lrp.beforeDeploy && { ...lrp.beforeDeploy, instances } }
      : lrp,
  );
  const saved = answering(answer, saveApp(state, { ...app, lrps, scaledByHand }, context));
  // In a deploy, the live revision may have another number than the new one.
  const counts = own.flatMap((lrp) => [(lrp.beforeDeploy ?? lrp).instances, lrp.instances]);
  const before = counts.findLast((count) => count !== instances);
  if (before === undefined) return saved;
  return noting(scalingEvent(name, service, before, instances), saved);
}

export function scalingEvent(app: string, name: string, before: number, after: number): EventDraft {
  const message = `scaled from ${before} to ${after} ${after === 1 ? 'instance' : 'instances'}`;
  return { type: 'service-scaled', level: 'change', message, app, name };
}
