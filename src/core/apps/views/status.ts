import type { AppStatus, InstanceStatus, ServiceStatus } from '../../../api/apps/status.js';
import type { CertificateStatus } from '../../../api/certificates.js';
import type { Problem } from '../../../api/problems.js';
import { secretKey } from '../../../api/routing/routes.js';
import { links } from '../../cells/cells.js';
import { automaticHostsOf, hostCertificates } from '../../certificates/records.js';
import { groupBy } from '../../groups.js';
import { problemsOf } from '../../open-problems.js';
import { certificateFacts } from '../../routing/certificate-facts.js';
import { healthyIn } from '../../routing/reach.js';
import { routedUrl } from '../../routing/routers.js';
import { routesOfRecord } from '../../routing/table.js';
import { copiesIn, type InstanceRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { operationOn, withProgress } from '../../volumes/operations.js';
import { describeBuilds } from '../builds/describe.js';
import { describeImages } from '../images/describe.js';
import { pinsOf } from '../images/pins.js';
import { lastRunOf, publicRun } from '../jobs/runs.js';
import { timetables } from '../jobs/schedules.js';
import { type App, contentOf, crashes, currentRevision, revisionIn, type ServiceLrp } from '../records.js';
import { placementErrorOf } from '../rollout/waits.js';
import { speaksHttp } from './protocol.js';
import { deployStatusOf, rolloutOf } from './rollout-status.js';

export const STATE_WORDS = {
  UNCLAIMED: 'waiting',
  CLAIMED: 'starting',
  RUNNING: 'running',
  CRASHED: 'crashed',
} as const;

export function addressOf(copy: InstanceRecord): string | undefined {
  const { address = '', ports: [mapping] = [] } = copy.message.actualLrpNetInfo ?? {};
  // A rep may open only its proxy's port, or none.
  const port = mapping?.hostPort || mapping?.hostTlsProxyPort;
  return port ? `${address.includes(':') ? `[${address}]` : address}:${port}` : undefined;
}

function instanceStatus(state: State, copy: InstanceRecord, revision: number): InstanceStatus {
  const isUnreachable = copy.state === 'RUNNING' && !links.get(state, copy.cellId);
  return {
    index: copy.index,
    revision,
    state: copy.stopping ? 'stopping' : isUnreachable ? 'unreachable' : STATE_WORDS[copy.state],
    since: isoTime(copy.sinceNs),
    crashes: copy.crashCount,
    cellId: copy.cellId || undefined,
    address: addressOf(copy),
  };
}

function instancesOf(state: State, { processGuid, revision }: ServiceLrp, limit: number): InstanceStatus[] {
  const found: InstanceStatus[] = [];
  for (const slot of state.process(processGuid).slots.values()) {
    if (found.length >= limit) break;
    found.push(...copiesIn(slot).map((copy) => instanceStatus(state, copy, revision)));
  }
  return found.sort((a, b) => a.index - b.index);
}

function certificatesOf(state: State, processGuid: string): CertificateStatus[] | undefined {
  const certificates = automaticHostsOf(state.desired.get(processGuid)).map((host) => {
    const { issued, order } = hostCertificates.get(state, host) ?? {};
    return { host, issuer: (issued ?? order)?.issuer, endsAt: issued?.endsAt, phase: order?.phase };
  });
  return certificates.length > 0 ? certificates : undefined;
}

function ownCertificatesOf(state: State, processGuid: string): ServiceStatus['ownCertificates'] {
  const certificates = routesOfRecord(state.desired.get(processGuid)).flatMap((route) => {
    if (route.kind !== 'http' || !route.tls) return [];
    const facts = certificateFacts.get(state, secretKey(route.tls));
    return { host: route.host, secret: route.tls.name, endsAt: facts && 'endsAt' in facts ? facts.endsAt : undefined };
  });
  return certificates.length > 0 ? certificates : undefined;
}

/** `lrps` are those of one service, the one that counts first. */
function serviceStatus(state: State, app: App, lrps: readonly ServiceLrp[], limit: number): ServiceStatus {
  const newest = lrps[0]!;
  const { processGuid } = newest;
  const surplus = (lrp: ServiceLrp): number => Math.max(0, state.process(lrp.processGuid).slots.size - lrp.count);
  const { tally } = state.process(processGuid);
  const desired = newest.role === 'outgoing' ? 0 : newest.instances;
  const { autoscale } =
    contentOf(state, app, currentRevision(app)).services.find(({ name }) => name === newest.service) ?? {};
  const operation = operationOn(state, `${app.name}/${newest.service}`);
  const instances: InstanceStatus[] = [];
  for (const lrp of lrps) instances.push(...instancesOf(state, lrp, limit - instances.length));
  return {
    name: newest.service,
    revision: newest.revision,
    processGuid,
    desired,
    perCell: newest.cells && true,
    autoscale: autoscale && { ...autoscale, paused: app.scaledByHand?.includes(newest.service) ?? false },
    healthy: Math.min(desired, healthyIn(state, processGuid)),
    starting: Math.min(desired, tally.CLAIMED),
    waiting: tally.UNCLAIMED,
    crashed: tally.CRASHED,
    previous: lrps.slice(1).reduce((sum, lrp) => sum + healthyIn(state, lrp.processGuid), 0),
    rollout: rolloutOf(state, app, lrps),
    stopping: lrps.reduce((sum, lrp) => sum + surplus(lrp), 0),
    urls: routesOfRecord(state.desired.get(processGuid)).flatMap((route) => routedUrl(state, route) ?? []),
    certificates: certificatesOf(state, processGuid),
    ownCertificates: ownCertificatesOf(state, processGuid),
    speaksHttp: speaksHttp(state, app, newest),
    placementError: placementErrorOf(state, newest),
    lastCrash: crashes.get(state, processGuid),
    volumeOperation: operation && withProgress(state, operation),
    instances,
  };
}

function servicesOf(state: State, app: App, limit: number): ServiceStatus[] {
  const inOrder = ['incoming', 'serving', 'outgoing'].flatMap((role) => app.lrps.filter((lrp) => lrp.role === role));
  const byService = groupBy(inOrder, ({ service }) => service);
  return [...byService.keys()].sort().map((name) => serviceStatus(state, app, byService.get(name)!, limit));
}

function stateOf(app: App, services: readonly ServiceStatus[], problems: readonly Problem[]): AppStatus['state'] {
  if (app.revisions.length === 0) return 'removing';
  if (revisionIn(app, 'deploying')) return 'deploying';
  if (!revisionIn(app, 'live')) return 'failed';
  // The counts too, since the list follows a change only when that is committed.
  const isWhole = services.every(({ healthy, desired }) => healthy === desired);
  return isWhole && !problems.some(({ degrades }) => degrades) ? 'healthy' : 'degraded';
}

function scheduleOf(state: State, app: App, job: string): AppStatus['jobs'][number]['schedule'] {
  const table = timetables.get(state, app.name)?.find((known) => known.job === job);
  if (!table) return undefined;
  const {
    schedule: { cron, timezone = 'UTC' },
    nextMs,
    queued,
    missed,
  } = table;
  return {
    cron,
    timezone,
    next: nextMs === undefined ? undefined : new Date(nextMs).toISOString(),
    queued: queued.length,
    missed,
  };
}

/** `limit` is how many instances of each service to list. The cost does not grow with the number of the others. */
export function statusOf(state: State, app: App, limit: number): AppStatus {
  const services = servicesOf(state, app, limit);
  const jobs = contentOf(state, app, currentRevision(app)).jobs.map(({ name }) => {
    const run = lastRunOf(state, app, name);
    return {
      name,
      lastRun: run && publicRun(run),
      schedule: scheduleOf(state, app, name),
    };
  });
  const problems = problemsOf(state, app.name);
  const revision = revisionIn(app, 'live')?.number;
  return {
    name: app.name,
    state: stateOf(app, services, problems),
    revision,
    revisions: app.revisions.map((kept) => ({
      ...kept,
      images: describeImages(pinsOf(state, app.name, kept.number), contentOf(state, app, kept)),
      builds: describeBuilds(state, app.name, kept.number),
    })),
    deploy: deployStatusOf(state, app),
    services,
    jobs,
    problems,
  };
}
