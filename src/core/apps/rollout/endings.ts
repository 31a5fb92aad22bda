// The two ways in which a deploy ends. What follows for the instances is the rollout's business.
import type { RevisionStatus } from '../../../api/apps/status.js';
import { asBeforeDeploy } from '../deploy/instances.js';
import { type App, goalOf, type Revision, type ServiceLrp } from '../records.js';

export type Failure = Pick<RevisionStatus, 'crash' | 'reason' | 'culprit' | 'run'>;

export function completed({ deploy, ...app }: App, { services }: Revision): App {
  const kept = new Set(services.map(({ name }) => goalOf(app.lrps, name)));
  return {
    ...app,
    revisions: app.revisions.map((revision): RevisionStatus => {
      if (revision.state === 'live') return { ...revision, state: 'replaced' };
      return revision.state === 'deploying' ? { ...revision, state: 'live' } : revision;
    }),
    lrps: app.lrps.map((lrp): ServiceLrp => {
      const { started, beforeDeploy, ...rest } = lrp;
      return { ...rest, role: kept.has(lrp) ? 'serving' : 'outgoing' };
    }),
  };
}

export function failed({ deploy, ...app }: App, failure: Failure): App {
  return {
    ...app,
    revisions: app.revisions.map((old): RevisionStatus =>
      old.state === 'deploying' ? { ...old, state: 'failed', ...failure } : old,
    ),
    lrps: app.lrps.map(({ started, ...lrp }): ServiceLrp =>
      lrp.role === 'incoming' ? { ...lrp, role: 'outgoing' } : asBeforeDeploy(lrp),
    ),
  };
}
