import type { Applied, WorkChange } from '../../api/apps/apps.js';
import type { RevisionStatus } from '../../api/apps/status.js';
import { type Manifest, same as sameSpec } from '../../manifest/manifest.js';
import { answering, type Context, type Decision, refuse } from '../decision.js';
import type { State } from '../state/state.js';
import { artifacts, artifactsOf } from './artifacts.js';
import { processGuidFor } from './process-guids.js';
import {
  type App,
  apps,
  contentOf,
  isoTime,
  type Revision,
  revisionIn,
  type ServiceLrp,
  type Work,
} from './records.js';
import { saveApp } from './save.js';

function compare(kind: WorkChange['kind'], before: readonly Work[], after: readonly Work[]): WorkChange[] {
  const specs = new Map(before.map(({ name, spec }) => [name, spec]));
  const changes = after.map(({ name, spec }): WorkChange => {
    const old = specs.get(name);
    specs.delete(name);
    return { kind, name, change: !old ? 'added' : sameSpec(old, spec) ? 'unchanged' : 'changed' };
  });
  return [...changes, ...[...specs.keys()].map((name): WorkChange => ({ kind, name, change: 'removed' }))];
}

function changesBetween(before: Revision, after: Revision): WorkChange[] {
  return [...compare('service', before.services, after.services), ...compare('job', before.jobs, after.jobs)];
}

/** Each service keeps an LRP that already has its spec, or else gets a new one beside the one that serves. */
function lrpsFor(state: State, app: App, manifest: Manifest, revision: number, { nowNs }: Context): ServiceLrp[] {
  const services = new Map(manifest.services.map((service) => [service.name, service]));
  const live = contentOf(state, app, revisionIn(app, 'live'));
  const deploying = contentOf(state, app, revisionIn(app, 'deploying'));
  const existing = app.lrps.map((lrp): ServiceLrp => {
    if (lrp.role === 'outgoing') return lrp;
    const { spec } = (lrp.role === 'serving' ? live : deploying).services.find(({ name }) => name === lrp.service)!;
    const service = services.get(lrp.service);
    if (!service || !sameSpec(spec, service.spec)) return lrp.role === 'serving' ? lrp : { ...lrp, role: 'outgoing' };
    services.delete(lrp.service);
    return { ...lrp, instances: service.instances };
  });
  const incoming = [...services.values()].map(({ name, instances }): ServiceLrp => {
    const processGuid = processGuidFor({ app: app.name, name, revision }, nowNs);
    return { service: name, revision, processGuid, instances, role: 'incoming' };
  });
  return [...existing, ...incoming];
}

function superseded(revision: RevisionStatus): RevisionStatus {
  return revision.state === 'deploying' ? { ...revision, state: 'superseded' } : revision;
}

/** Begins a deploy, which `RolloutController` ends. The manifest's specs have their artifacts filled in. */
export function applyManifest(state: State, manifest: Manifest, context: Context): Decision<Applied> {
  const time = isoTime(context.nowNs);
  const app = apps.get(state, manifest.app) ?? { name: manifest.app, createdAt: time, revisions: [], lrps: [] };
  const work = ({ name, spec, routes }: Work): Work => ({ name, spec, routes });
  const content = { services: manifest.services.map(work), jobs: manifest.jobs.map(work) };
  const missing = artifactsOf(content).find((sha256) => !artifacts.get(state, sha256));
  if (missing) return refuse('ResourceNotFound', `the source archive ${missing} has not been uploaded`);

  const last = app.revisions.at(-1);
  const isRepeat =
    last !== undefined &&
    last.state !== 'failed' &&
    changesBetween(contentOf(state, app, last), content).every(({ change }) => change === 'unchanged');
  const number = isRepeat ? last.number : (last?.number ?? 0) + 1;
  const lrps = lrpsFor(state, app, manifest, number, context);
  const revisions: readonly RevisionStatus[] = isRepeat
    ? app.revisions
    : [...app.revisions.map(superseded), { number, createdAt: time, state: 'deploying' }];

  const scaled = new Set(app.lrps.filter((lrp, at) => lrp.instances !== lrps[at]!.instances).map((lrp) => lrp.service));
  const changes = changesBetween(contentOf(state, app, revisionIn(app, 'live')), content).map((work): WorkChange =>
    work.change === 'unchanged' && scaled.has(work.name) ? { ...work, change: 'scaled' } : work,
  );
  const after = isRepeat && scaled.size === 0 ? app : { ...app, revisions, lrps };
  const saved = saveApp(state, after, context, isRepeat ? undefined : content);
  return answering({ app: app.name, revision: number, time, changes }, saved);
}
