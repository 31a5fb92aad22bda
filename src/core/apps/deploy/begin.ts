// How every deploy begins, whether an apply, a rollback, a restart or a changed secret is behind it.
import type { Applied } from '../../../api/apps/apps.js';
import type { RevisionStatus } from '../../../api/apps/status.js';
import { same, type Service, type Spec } from '../../../manifest/manifest.js';
import { answering, type Context, type Decision, refuse, together } from '../../decision.js';
import { certificateFacts, flawOf } from '../../routing/certificate-facts.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { choicesFor, usesIn } from '../builds/choosing.js';
import { buildIn, type RevisionUses, usesOf } from '../builds/records.js';
import { describeImages } from '../images/describe.js';
import { pinsFor } from '../images/pinning.js';
import { digestIn, type Pin, pinsOf } from '../images/pins.js';
import { processGuidFor } from '../process-guids.js';
import {
  activeContents,
  type App,
  nextRevisionNumber,
  type PreparingApp,
  type Revision,
  type ServiceLrp,
  serviceOf,
  type Values,
  valuesOf,
} from '../records.js';
import { lacksForRevision, unlessLacking } from '../rights/revisions.js';
import { routeConflicts } from '../routes.js';
import { holdsCertificateAndKey } from '../secrets/certificates.js';
import {
  certificatesIn,
  describeUnset,
  hostsCertifiedBy,
  secretReference,
  secretsIn,
  secretValue,
} from '../secrets/secrets.js';
import { withPorts } from '../values/addresses.js';
import { hasOldAddress } from '../values/given-addresses.js';
import { pinAll, valuesUsedBy } from '../values/values.js';
import { differenceFromLive } from './difference.js';
import { resized } from './instances.js';
import { beginPreparing, needsPreparing } from './preparations.js';
import type { DeployRequest } from './request.js';
import { saveApp } from './save.js';

const DEFAULT_SURGE = 1;

export function surgeOf({ spec, rollout }: Service): number {
  return spec.volumes ? 0 : (rollout?.surge ?? DEFAULT_SURGE);
}

/** Everything that keeps this deploy from beginning. */
export function obstaclesTo(
  state: State,
  app: App,
  { content, secrets }: DeployRequest,
  { nowNs, viewer }: Context,
): string[] {
  const unset = (name: string): string => describeUnset(app.name, name);
  const certificates = certificatesIn(content).flatMap((name) => {
    const value = secretValue(state, app.name, name);
    if (value === undefined) return unset(name);
    if (!holdsCertificateAndKey(value))
      return `the secret ${name} must hold a certificate and its key, in PEM, for "tls"`;
    // A certificate that has gone bad in use is a problem, and holds up no other change.
    const served = activeContents(state, app).flatMap((active) => hostsCertifiedBy(active, name));
    const hosts = hostsCertifiedBy(content, name).filter((host) => !served.includes(host));
    const facts = hosts.length > 0 && certificateFacts.get(state, `${app.name}/${name}`);
    const flaw = facts && flawOf(facts, hosts, nowNs);
    return flaw ? `the secret ${name}, which "tls" names, ${flaw}` : [];
  });
  const missing = secretsIn(content).filter((name) => !(secretReference(name) in secrets));
  return [...missing.map(unset), ...certificates, ...routeConflicts(state, app, content, viewer)];
}

/**
 * A service with a Dockerfile is compared by its image, so a change of its source that gives the same image restarts
 * nothing.
 */
function asRun(spec: Spec): Spec {
  return spec.buildOnce?.dockerfile === undefined ? spec : { ...spec, artifact: undefined };
}

/**
 * Each service keeps an LRP that already has its spec, values and image, or else gets a new one that has yet to start.
 */
function lrpsFor(
  state: State,
  app: PreparingApp,
  content: Revision,
  { values, pins, uses }: { values: Values; pins: readonly Pin[]; uses: RevisionUses['uses'] },
  { nowNs }: Context,
): ServiceLrp[] {
  const revision = app.revisions.at(-1)!.number;
  const kept = new Map<ServiceLrp, ServiceLrp>();
  const added: ServiceLrp[] = [];
  for (const service of content.services) {
    const { name, spec, instances } = service;
    const settings = { instances, surge: surgeOf(service) };
    const fits = (lrp: ServiceLrp): boolean =>
      lrp.service === name &&
      lrp.role !== 'outgoing' &&
      !hasOldAddress(state, lrp) &&
      same(asRun(serviceOf(state, app, lrp).spec), asRun(spec)) &&
      digestIn(pinsOf(state, app.name, lrp.revision), name) === digestIn(pins, name) &&
      buildIn(state, usesOf(state, app.name, lrp.revision), name)?.result?.digest ===
        buildIn(state, uses, name)?.result?.digest &&
      same(valuesUsedBy(spec, valuesOf(state, app, lrp.revision)), valuesUsedBy(spec, values));
    const lrp = app.deploy.restarts.includes(name) ? undefined : app.lrps.findLast(fits);
    if (lrp) kept.set(lrp, resized(lrp, instances, settings.surge));
    else {
      const processGuid = processGuidFor({ app: app.name, name, revision }, nowNs);
      added.push({
        service: name,
        revision,
        processGuid,
        role: 'incoming',
        count: 0,
        ...settings,
        hasVolumes: spec.volumes && true,
        cells: spec.perCell && [],
      });
    }
  }
  const others = (lrp: ServiceLrp): ServiceLrp => (lrp.role === 'incoming' ? { ...lrp, role: 'outgoing' } : lrp);
  return [...app.lrps.map((lrp) => kept.get(lrp) ?? others(lrp)), ...added];
}

/** Ends the first phase: gives the deploying revision its addresses, values and LRPs. A text says why it cannot. */
export function assignLrps(
  state: State,
  before: PreparingApp,
  content: Revision,
  secrets: Values,
  context: Context,
  pins = pinsOf(state, before.name, before.revisions.at(-1)!.number),
  uses = usesOf(state, before.name, before.revisions.at(-1)!.number),
): { app: App; values: Values } | string {
  const ported = withPorts(state, before, content, context);
  if (!ported) return 'no port is left for a private address';
  const app = { ...before, ports: ported.ports };
  const { values, missing } = pinAll(state, app, content, secrets);
  if (missing.length > 0) return `there is no value for ${missing.join(', ')}`;
  const lrps = lrpsFor(state, app, content, { values, pins, uses }, context);
  const hasChanged = lrps.some(({ role }) => role === 'incoming');
  const jobs = app.deploy.jobs === 'if-changed' ? (hasChanged ? 'run' : 'skip') : app.deploy.jobs;
  // Only now is it known which services get a new value from a resource, or a new image.
  const last = app.revisions.at(-1)!;
  const renewed = lrps.filter(({ revision }) => revision === last.number).map(({ service }) => service);
  const revisions = app.revisions.with(-1, { ...last, changed: [...new Set([...last.changed, ...renewed])] });
  return { app: { ...app, revisions, lrps, deploy: { phase: 'rolling', jobs, done: [], runs: [] } }, values };
}

function superseded(revision: RevisionStatus): RevisionStatus {
  return revision.state === 'deploying' ? { ...revision, state: 'superseded' } : revision;
}

/** Makes a revision, which `RolloutController` takes from there. */
export function beginDeploy(state: State, before: App, request: DeployRequest, context: Context): Decision<Applied> {
  const permitted = unlessLacking(lacksForRevision(state, context.viewer, before, request.content));
  if (!permitted.ok) return permitted;
  const obstacles = obstaclesTo(state, before, request, context);
  if (obstacles.length > 0) return refuse('InvalidRequest', obstacles.join('\n'));
  const { content, secrets, by, cause, restarts = [], jobs = 'run' } = request;
  const [time, number] = [isoTime(context.nowNs), nextRevisionNumber(before)];
  const [changes, pins] = [differenceFromLive(state, before, request), pinsFor(state, before, request)];
  const changed = changes
    .filter(({ name, change }) => change !== 'unchanged' || restarts.includes(name))
    .map(({ name }) => name);
  const preparing: PreparingApp = {
    ...before,
    revisions: [
      ...before.revisions.map(superseded),
      { number, createdAt: time, state: 'deploying', by, cause, changed },
    ],
    lrps: before.lrps.map(({ started, ...lrp }) => lrp),
    deploy: { phase: 'preparing', restarts, jobs },
  };
  const next = needsPreparing(state, before, request)
    ? { app: preparing, values: secrets }
    : assignLrps(state, preparing, content, secrets, context, pins, usesIn(choicesFor(state, before, request)));
  if (typeof next === 'string') return refuse('InvalidRequest', next);
  const saved = saveApp(state, next.app, context, { content, values: next.values });
  return answering(
    { app: before.name, revision: number, time, changes, images: describeImages(pins, content), cause },
    together([saved, beginPreparing(state, before, request, context)]),
  );
}
