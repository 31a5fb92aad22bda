import type { Applied } from '../../../api/apps/apps.js';
import type { ResourceConsent } from '../../../api/resources.js';
import { NO_DECLARATIONS } from '../../../manifest/declarations.js';
import { type Manifest, same } from '../../../manifest/manifest.js';
import { accept, answering, type Context, type Decision, refuse, together } from '../../decision.js';
import { noting } from '../../notes.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { artifactFor, artifactsOf } from '../artifacts.js';
import { describeImages } from '../images/describe.js';
import { type ImageOptions, pinsFor } from '../images/pinning.js';
import { digestIn, pinsOf } from '../images/pins.js';
import { type App, apps, contentOf, goalOf, isPreparing, type Revision, valuesOf } from '../records.js';
import { isUnderWay } from '../resources/deploy.js';
import { currentSecrets, onlySecrets } from '../secrets/secrets.js';
import { movesIn } from '../values/given-addresses.js';
import { beginDeploy } from './begin.js';
import { differenceFromLive } from './difference.js';
import { instancesFor, resized } from './instances.js';
import { needsPreparing } from './preparations.js';
import type { DeployRequest } from './request.js';
import { saveApp } from './save.js';
import { scalingEvent } from './scale.js';
import { type NewSecret, storeSecrets } from './secret-changes.js';

export interface ApplyOptions {
  readonly consent?: ResourceConsent;
  readonly images?: ImageOptions;
  /** They are set in the same commit, so that a changed one makes no deploy of its own. */
  readonly secrets?: readonly NewSecret[];
}

/** The app as it is, or would first be, and what the manifest asks of it. Its specs have their artifacts filled in. */
export function requestFor(
  state: State,
  { app: name, ...manifest }: Manifest,
  { nowNs }: Context,
  { consent, images, secrets }: ApplyOptions = {},
): { app: App; request: DeployRequest } {
  const stored: App = apps.get(state, name) ?? { name, createdAt: isoTime(nowNs), revisions: [], lrps: [], ports: [] };
  const app = stored.scaledByHand ? { ...stored, scaledByHand: undefined } : stored;
  // Only what a folder holds counts, not where it was.
  const content: Revision = {
    ...manifest,
    services: manifest.services.map(({ source, ...service }) => ({
      ...service,
      instances: instancesFor(state, app, service),
    })),
    jobs: manifest.jobs.map(({ source, ...job }) => job),
    // Moving a resource to another file or line is no change either.
    resources: manifest.resources && { ...manifest.resources, file: undefined, lines: {} },
  };
  const resources = { ...consent, declarations: manifest.resources ?? NO_DECLARATIONS };
  return { app, request: { content, secrets: currentSecrets(state, name, content, secrets), resources, images } };
}

function butForInstances(content: Revision): Revision {
  return { ...content, services: content.services.map((service) => ({ ...service, instances: 0 })) };
}

function repeatsLast(state: State, app: App, { content, secrets }: DeployRequest): boolean {
  const last = app.revisions.at(-1);
  return (
    last !== undefined &&
    last.state !== 'failed' &&
    same(butForInstances(contentOf(state, app, last)), butForInstances(content)) &&
    same(onlySecrets(valuesOf(state, app, last.number)), secrets)
  );
}

/**
 * Whether this apply repeats the deploy that is being prepared, as a retried CI job does. It then follows that deploy.
 */
function joinsDeploy(state: State, app: App, { content, resources, images }: DeployRequest): boolean {
  return (
    isPreparing(app) &&
    !images?.pull &&
    isUnderWay(state, app.name, resources!) &&
    same(contentOf(state, app, app.revisions.at(-1)!), content)
  );
}

function deployManifest(
  state: State,
  manifest: Manifest,
  context: Context,
  by?: string,
  options?: ApplyOptions,
): Decision<Applied> {
  const { app, request } = requestFor(state, manifest, context, options);
  const { content } = request;
  const missing = artifactsOf(content).find((sha256) => !artifactFor(state, context.viewer, sha256));
  if (missing) return refuse('ResourceNotFound', `the source archive ${missing} has not been uploaded`);
  if (!repeatsLast(state, app, request)) return beginDeploy(state, app, { ...request, by }, context);
  const repeated: DeployRequest = { ...request, by, resources: { ...request.resources!, isRepeated: true } };
  const cause = movesIn(state, app);
  if (cause !== undefined) return beginDeploy(state, app, { ...repeated, cause }, context);
  const [pins, last] = [pinsFor(state, app, request), pinsOf(state, app.name, app.revisions.at(-1)!.number)];
  if (pins.some(({ name, found }) => found?.digest !== digestIn(last, name))) {
    return beginDeploy(state, app, { ...repeated, cause: 'pull' }, context);
  }
  const unchanged = (): Applied => ({
    app: app.name,
    revision: app.revisions.at(-1)!.number,
    time: isoTime(context.nowNs),
    changes: differenceFromLive(state, app, request),
    images: describeImages(pins, content),
  });
  if (joinsDeploy(state, app, request)) return answering(unchanged(), accept());
  if (isPreparing(app) || needsPreparing(state, app, request)) {
    // The manifest is unchanged: this deploy exists only to bring the app's resources or images up to date.
    const jobs = (app.deploy?.jobs ?? 'if-changed') === 'if-changed' ? 'if-changed' : 'run';
    return beginDeploy(state, app, { ...repeated, jobs }, context);
  }

  const wanted = new Map(content.services.map(({ name, instances }) => [goalOf(app.lrps, name), instances]));
  const lrps = app.lrps.map((lrp) => {
    const instances = wanted.get(lrp) ?? lrp.instances;
    // During a deploy the new number is a part of it.
    return app.deploy ? resized(lrp, instances) : { ...lrp, instances };
  });
  const scalings = [...wanted].flatMap(([lrp, instances]) =>
    lrp && lrp.instances !== instances
      ? noting(scalingEvent(app.name, lrp.service, lrp.instances, instances), accept())
      : [],
  );
  return answering(
    unchanged(),
    together([...scalings, saveApp(state, same(lrps, [...app.lrps]) ? app : { ...app, lrps }, context)]),
  );
}

export function applyManifest(
  state: State,
  manifest: Manifest,
  context: Context,
  by?: string,
  options?: ApplyOptions,
): Decision<Applied> {
  const deployed = deployManifest(state, manifest, context, by, options);
  if (!deployed.ok || !options?.secrets?.length) return deployed;
  const stored = storeSecrets(state, { app: manifest.app, given: options.secrets, by }, context);
  return answering(deployed.value, together([stored, deployed]));
}
