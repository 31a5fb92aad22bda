// What an apply would do. It changes nothing, and asks the auction that would place the work.
import type { Plan } from '../../../api/apps/apps.js';
import { type Manifest, same } from '../../../manifest/manifest.js';
import { taskOf } from '../../../manifest/workloads.js';
import type { Context } from '../../decision.js';
import { needsOf } from '../../state/needs.js';
import type { State } from '../../state/state.js';
import { choicesFor } from '../builds/choosing.js';
import { buildNeeds } from '../builds/queue.js';
import { type ApplyOptions, requestFor } from '../deploy/apply.js';
import { obstaclesTo } from '../deploy/begin.js';
import { differenceFromLive } from '../deploy/difference.js';
import { TrialPlacement } from '../deploy/trial-placement.js';
import { describeImages } from '../images/describe.js';
import { type ImageOptions, pinsFor } from '../images/pinning.js';
import { missingImage } from '../images/pins.js';
import { goalOf, revisionIn, serviceOf, workIn } from '../records.js';
import { lacksForRevision } from '../rights/revisions.js';

export function planManifest(
  state: State,
  manifest: Manifest,
  context: Context,
  wishes?: ImageOptions,
  secrets?: ApplyOptions['secrets'],
): Plan {
  const { app, request } = requestFor(state, manifest, context, { images: wishes, secrets });
  const { content } = request;
  const changes = differenceFromLive(state, app, request);
  const changed = new Map(
    changes
      .filter(({ change }) => change !== 'unchanged' && change !== 'removed')
      .map(({ name, fields }) => [name, fields]),
  );
  const trial = new TrialPlacement(state);
  const jobs = content.jobs
    .filter(({ name }) => changed.has(name))
    .map(({ name, spec }) => trial.job(name, needsOf(taskOf(spec, { app: app.name, name, revision: 0 }))));
  const services = content.services
    .filter(({ name }) => changed.has(name))
    .map((service) => {
      const goal = goalOf(app.lrps, service.name);
      const hasNewInput = changed.get(service.name)!.some(({ key }) => key === 'digest' || key.startsWith('secrets.'));
      const replaces = !goal || hasNewInput || !same(serviceOf(state, app, goal).spec, service.spec);
      return trial.service(app, service, { replaces });
    });
  const builds = choicesFor(state, app, request).flatMap(({ names, build }) => (build?.result ? [] : [names]));
  const builders = builds.map((names) => {
    const { spec } = workIn(content).find(({ name }) => name === names[0])!;
    return new TrialPlacement(state).job(`the build of ${names.join(', ')}`, buildNeeds(spec));
  });
  const revision = revisionIn(app, 'live')?.number;
  const pins = pinsFor(state, app, request);
  return {
    app: app.name,
    revision,
    changes,
    images: describeImages(pins, content),
    builds: builds.length > 0 ? builds : undefined,
    fit: [...builders, ...services, ...jobs],
    obstacles: [
      ...lacksForRevision(state, context.viewer, app, content),
      ...obstaclesTo(state, app, request, context),
      ...[missingImage(pins) ?? []].flat(),
    ],
  };
}
