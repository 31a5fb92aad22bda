// How a build gets from `queued` through `building` and `storing` to its end.
import { type BuildResult, buildResult } from '../../../api/builds.js';
import { REBOOT_REASON } from '../../../api/link.js';
import { isMissing } from '../../cells/cells.js';
import { accept, answering, type Context, type Decision, together } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { isAwaited, pinIn, pinsOf } from '../images/pins.js';
import { newBuildRun, stopRun } from '../jobs/runs.js';
import { apps, revisionIn, runs, type StoredRun, valuesOf } from '../records.js';
import { noSuchApp } from '../refusals.js';
import { resourceDeploys } from '../resources/records.js';
import { buildersFor, buildNeeds, recipeOf, taskFor, turnOf } from './queue.js';
import { type Build, builds, buildsOfApp, isUnfinished, lastUserOf, namesIn, usesOf } from './records.js';

/** A build that takes its cell down must not go on to take them all. */
const MAX_ATTEMPTS = 3;

const saved = (state: State, build: Build): Decision => accept([builds.put(state, build.id, build)]);

function ended(state: State, build: Build, ending: Partial<Build>, context: Context): Decision {
  return together([
    saved(state, { ...build, draft: undefined, reason: undefined, ...ending, endedAt: isoTime(context.nowNs) }),
    stopped(state, build, context),
  ]);
}

function stopped(state: State, { run }: Build, context: Context): Decision {
  return run !== undefined && runs.get(state, run) ? stopRun(state, run, context) : accept();
}

/** Queues the build again after a failure that it did not cause, such as a lost cell. */
export function tryAgain(state: State, build: Build, cause: string, context: Context): Decision {
  if (build.attempts >= MAX_ATTEMPTS) {
    const reason = `it was cut short ${MAX_ATTEMPTS} times, last on ${build.cellId}: ${cause}`;
    return ended(state, build, { phase: 'failed', reason }, context);
  }
  const queued = { ...build, phase: 'queued', draft: undefined, reason: cause } as const;
  return together([saved(state, queued), stopped(state, build, context)]);
}

export function finish(state: State, build: Build, result: BuildResult, context: Context): Decision {
  return ended(state, build, { phase: 'done', result }, context);
}

export function failBuild(state: State, build: Build, reason: string, context: Context): Decision {
  return ended(state, build, { phase: 'failed', reason }, context);
}

function isWanted(state: State, build: Build): boolean {
  const app = apps.get(state, build.app);
  const deploying = app && revisionIn(app, 'deploying');
  return build.result !== undefined || namesIn(usesOf(state, build.app, deploying?.number), build.id).length > 0;
}

/** What must be over before a queued build looks for a cell. It completes "waiting for …". */
export function heldUpBy(state: State, build: Build): string | undefined {
  if (isHeld(state) && !build.result) return 'skep resume';
  // A resource may be what makes its base image.
  if (!build.result && resourceDeploys.get(state, build.app)?.state === 'pending') return "the app's resources";
  const { app, name, revision } = recipeOf(state, build)!.owner;
  const pin = pinIn(pinsOf(state, app, revision), name);
  return pin && isAwaited(pin) ? `the registry of ${pin.image}` : undefined;
}

function begin(state: State, build: Build, context: Context): Decision | undefined {
  const turn = heldUpBy(state, build) ? undefined : turnOf(state, build);
  if (!turn || !('cellId' in turn)) return undefined;
  const [{ cellId }, { owner, spec }, id] = [turn, recipeOf(state, build)!, context.newGuid()];
  const values = valuesOf(state, apps.get(state, owner.app)!, owner.revision);
  return together([
    saved(state, { ...build, phase: 'building', run: id, cellId, attempts: build.attempts + 1, reason: undefined }),
    newBuildRun(state, { id, owner, spec, definition: taskFor(state, build, cellId) }, values, context),
  ]);
}

function resultOf(state: State, run: StoredRun): BuildResult | undefined {
  try {
    return buildResult.parse(JSON.parse(state.tasks.get(run.id)!.message.result));
  } catch {
    return undefined;
  }
}

function follow(state: State, build: Build, context: Context): Decision | undefined {
  const run = runs.get(state, build.run!);
  if (!run) return tryAgain(state, build, 'its run is gone', context);
  const { reason = '', lastLines } = run;
  switch (run.state) {
    case 'running':
      return undefined;
    case 'waiting': {
      const builders = buildersFor(state, buildNeeds(recipeOf(state, build)!.spec));
      if (builders.some(({ cell }) => cell.id === build.cellId)) return undefined;
      return tryAgain(state, build, reason || 'the cell can no longer run it', context);
    }
    case 'succeeded': {
      const draft = resultOf(state, run);
      if (!draft) return tryAgain(state, build, 'the cell named no result', context);
      if (draft.blobs.length === 0) return finish(state, build, draft, context);
      return saved(state, { ...build, phase: 'storing', draft });
    }
    case 'failed':
      // A cell's report always has `lastLines`, even if empty. Without them, it was the server that failed the task.
      if (!lastLines || reason === REBOOT_REASON) return tryAgain(state, build, reason, context);
      return ended(state, build, { phase: 'failed', reason: reason.replace(/^BUILD: E/, 'it e'), lastLines }, context);
    default:
      return ended(state, build, { phase: 'cancelled' }, context);
  }
}

/** The next thing to do about a build, if any. */
export function advanceBuild(state: State, build: Build, context: Context): Decision | undefined {
  if (!lastUserOf(state, build)) {
    return together([accept([builds.put(state, build.id, undefined)]), stopped(state, build, context)]);
  }
  if (!isUnfinished(build)) return undefined;
  if (!isWanted(state, build)) return ended(state, build, { phase: 'cancelled' }, context);
  if (build.phase === 'queued') return begin(state, build, context);
  if (build.phase === 'building') return follow(state, build, context);
  if (!isMissing(state, build.cellId!)) return undefined;
  return tryAgain(state, build, 'the cell was lost before the server had the result', context);
}

export function cancelBuildsOf(state: State, app: string, context: Context): Decision<number> {
  if (!apps.get(state, app)) return noSuchApp(state, app);
  const unfinished = [...buildsOfApp(state, app).values()].filter(isUnfinished);
  const cancellations = unfinished.map((build) => ended(state, build, { phase: 'cancelled' }, context));
  return answering(unfinished.length, together(cancellations));
}
