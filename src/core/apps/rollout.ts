// A deploy starts every changed service beside its old revision. Once all of them are healthy the old ones go
// together; if one crashes first, the new ones go instead.
import type { Crash, RevisionStatus } from '../../api/apps/status.js';
import { isChecked } from '../../manifest/workloads.js';
import type { State } from '../state/state.js';
import { SECOND_NS } from '../time.js';
import { type App, contentOf, revisionIn, type ServiceLrp } from './records.js';

/** Without a check, an instance is running as soon as it is spawned. Only by staying up does it show that it works. */
const PROBATION_NS = 2n * SECOND_NS;

/** How long the incoming instances must now stay up, or `undefined` unless a deploy has all of them running. */
export function probationOf(state: State, app: App): bigint | undefined {
  const deploying = revisionIn(app, 'deploying');
  const incoming = app.lrps.filter(({ role, instances }) => role === 'incoming' && instances > 0);
  if (!deploying || incoming.some((lrp) => state.process(lrp.processGuid).tally.routable < lrp.instances)) {
    return undefined;
  }
  const names = new Set(incoming.map(({ service }) => service));
  const { services } = contentOf(state, app, deploying);
  return services.some(({ name, spec }) => names.has(name) && !isChecked(spec)) ? PROBATION_NS : 0n;
}

export function completed(state: State, app: App): App {
  const kept = new Set(contentOf(state, app, revisionIn(app, 'deploying')).services.map(({ name }) => name));
  for (const { role, service } of app.lrps) if (role === 'incoming') kept.delete(service);
  return {
    ...app,
    revisions: app.revisions.map((revision): RevisionStatus => {
      if (revision.state === 'live') return { ...revision, state: 'replaced' };
      return revision.state === 'deploying' ? { ...revision, state: 'live' } : revision;
    }),
    lrps: app.lrps.map((lrp): ServiceLrp => {
      if (lrp.role === 'incoming') return { ...lrp, role: 'serving' };
      return kept.has(lrp.service) ? lrp : { ...lrp, role: 'outgoing' };
    }),
  };
}

export function failed(app: App, crash: Crash): App {
  return {
    ...app,
    revisions: app.revisions.map((old): RevisionStatus =>
      old.state === 'deploying' ? { ...old, state: 'failed', crash } : old,
    ),
    lrps: app.lrps.map((lrp): ServiceLrp => (lrp.role === 'incoming' ? { ...lrp, role: 'outgoing' } : lrp)),
  };
}
