// Which builds a new revision shares with earlier ones, and which it needs made.
import { inputsOf } from '../../../manifest/build-workloads.js';
import { filledIn } from '../../../manifest/late-values.js';
import { accept, type Context, type Decision } from '../../decision.js';
import type { State } from '../../state/state.js';
import { isoTime } from '../../time.js';
import { renewsBuilds, type RevisionRequest } from '../images/pinning.js';
import { type App, nextRevisionNumber, revisionIn, revisionKey, workIn } from '../records.js';
import { type Build, builds, buildsOfApp, buildUses, isUnfinished, type RevisionUses, usesOf } from './records.js';

/** Services and jobs with equal inputs, and the build that they can use if there is one. */
export interface Choice {
  readonly names: string[];
  readonly inputs: string;
  readonly build: Build | undefined;
}

export function choicesFor(state: State, app: App, request: RevisionRequest): Choice[] {
  const byInputs = new Map<string, string[]>();
  for (const { name, spec } of workIn(request.content).filter((work) => work.spec.buildOnce)) {
    const inputs = JSON.stringify(filledIn(inputsOf(spec), (reference) => request.secrets[reference] ?? ''));
    byInputs.set(inputs, [...(byInputs.get(inputs) ?? []), name]);
  }
  if (byInputs.size === 0) return [];
  // After `apply --pull`, several builds have the same inputs. Work stays with the one that it has.
  const bases = [request.images?.from, revisionIn(app, 'deploying')?.number, revisionIn(app, 'live')?.number];
  const known = [
    ...bases.flatMap((number) => usesOf(state, app.name, number).flatMap(([, id]) => builds.get(state, id) ?? [])),
    ...[...buildsOfApp(state, app.name).values()].sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt)),
  ];
  const usable = known.filter((build) => (build.result ? !renewsBuilds(request) : isUnfinished(build)));
  return [...byInputs].map(([inputs, names]) => ({
    names,
    inputs,
    build: usable.find((one) => one.inputs === inputs),
  }));
}

/** The uses of those builds that exist. */
export function usesIn(choices: readonly Choice[]): RevisionUses['uses'] {
  return choices.flatMap(({ names, build }) => (build ? names.map((name): [string, string] => [name, build.id]) : []));
}

/** Decided together with every new revision. */
export function beginBuilds(state: State, app: App, request: RevisionRequest, context: Context): Decision {
  const fresh = { app: app.name, phase: 'queued', createdAt: isoTime(context.nowNs), attempts: 0 } as const;
  const choices = choicesFor(state, app, request).map((choice) => ({
    ...choice,
    build: choice.build ?? { ...fresh, id: context.newGuid(), inputs: choice.inputs },
  }));
  if (choices.length === 0) return accept();
  const revision = nextRevisionNumber(app);
  return accept([
    ...choices.flatMap(({ build }) => (builds.get(state, build.id) ? [] : builds.put(state, build.id, build))),
    buildUses.put(state, revisionKey(app.name, revision), { app: app.name, revision, uses: usesIn(choices) }),
  ]);
}
