// The first phase of a deploy. Nothing of a revision starts, and its late values are not read, until it is over.
import { accept, type Context, type Decision, together } from '../../decision.js';
import type { State } from '../../state/state.js';
import { beginBuilds, choicesFor } from '../builds/choosing.js';
import { builds, isUnfinished, namesIn, usesOf } from '../builds/records.js';
import { pinsFor } from '../images/pinning.js';
import { imagePins, isAwaited, missingImage, pinsOf } from '../images/pins.js';
import { type App, currentRevision, nextRevisionNumber, revisionKey } from '../records.js';
import { beginResources, needsProviders } from '../resources/deploy.js';
import { beginPins } from '../resources/provider-pins.js';
import { resourceDeploys } from '../resources/records.js';
import type { DeployRequest } from './request.js';

export type Readiness =
  | { readonly kind: 'ready' }
  /** `what` completes "waiting for …". */
  | { readonly kind: 'waiting'; readonly what: string }
  | { readonly kind: 'failed'; readonly reason: string; readonly culprit?: string };

export interface Preparation {
  /** Whether this deploy has anything to wait for. If so, even a repeated apply makes a revision. */
  isNeeded(state: State, app: App, request: DeployRequest): boolean;
  /** Decided together with every new revision, needed or not. It may refuse the deploy. */
  begin(state: State, app: App, request: DeployRequest, context: Context): Decision;
  /** Asked again whenever any document has changed, for as long as the deploy is `preparing`. */
  readiness(state: State, app: App, revision: number): Readiness;
}

const resourcePreparation: Preparation = {
  isNeeded: (state, app, request) => needsProviders(state, app.name, request.resources),
  begin(state, app, { content, resources, images }, context) {
    const isSettled = resources !== undefined && !needsProviders(state, app.name, resources);
    const from = images?.from ?? (resources ? undefined : currentRevision(app)?.number);
    return together([
      beginResources(state, app.name, { request: resources, revision: content.resources }, context),
      beginPins(state, app, content.resources, { from, isSettled }),
    ]);
  },
  readiness(state, app) {
    const deploy = resourceDeploys.get(state, app.name);
    if (deploy?.state === 'pending') return { kind: 'waiting', what: 'its resources' };
    return deploy?.state === 'failed' ? { kind: 'failed', reason: deploy.failure! } : { kind: 'ready' };
  },
};

const imagePreparation: Preparation = {
  isNeeded: (state, app, request) => pinsFor(state, app, request).some(isAwaited),
  begin(state, app, request) {
    const [pins, revision] = [pinsFor(state, app, request), nextRevisionNumber(app)];
    if (pins.length === 0) return accept();
    return accept([imagePins.put(state, revisionKey(app.name, revision), { app: app.name, revision, pins })]);
  },
  readiness(state, app, revision) {
    const pins = pinsOf(state, app.name, revision);
    const lacking = missingImage(pins);
    if (lacking) return { kind: 'failed', reason: lacking };
    const awaited = [...new Set(pins.filter(isAwaited).map(({ image }) => image))];
    return awaited.length > 0 ? { kind: 'waiting', what: `the registry of ${awaited.join(', ')}` } : { kind: 'ready' };
  },
};

const buildPreparation: Preparation = {
  isNeeded: (state, app, request) => choicesFor(state, app, request).some(({ build }) => !build?.result),
  begin: beginBuilds,
  readiness(state, app, revision) {
    const uses = usesOf(state, app.name, revision);
    const lacking = uses.flatMap(([, id]) => builds.get(state, id) ?? []).filter(({ result }) => !result);
    const over = lacking.find((build) => !isUnfinished(build));
    if (over) {
      const names = namesIn(uses, over.id);
      const what = over.phase === 'failed' ? `failed: ${over.reason}` : 'was cancelled';
      return { kind: 'failed', reason: `the build of ${names.join(', ')} ${what}`, culprit: names[0] };
    }
    return lacking.length > 0 ? { kind: 'waiting', what: 'its builds' } : { kind: 'ready' };
  },
};

const PREPARATIONS: readonly Preparation[] = [resourcePreparation, imagePreparation, buildPreparation];

export function needsPreparing(state: State, app: App, request: DeployRequest): boolean {
  return PREPARATIONS.some((preparation) => preparation.isNeeded(state, app, request));
}

export function beginPreparing(state: State, app: App, request: DeployRequest, context: Context): Decision {
  return together(PREPARATIONS.map((preparation) => preparation.begin(state, app, request, context)));
}

export function readinessOf(state: State, app: App, revision: number): Readiness {
  const all = PREPARATIONS.map((preparation) => preparation.readiness(state, app, revision));
  return all.find(({ kind }) => kind === 'failed') ?? all.find(({ kind }) => kind === 'waiting') ?? { kind: 'ready' };
}
