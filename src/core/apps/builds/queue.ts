// Where and when a build may begin. A cell runs one at a time, so that builds cannot crowd out its services.
import { buildTaskOf } from '../../../manifest/build-workloads.js';
import type { Spec } from '../../../manifest/manifest.js';
import type { Owner } from '../../../manifest/workloads.js';
import type { TaskDefinition } from '../../../model/schemas.js';
import { cells, isMissing, isReachable } from '../../cells/cells.js';
import { Auction } from '../../placement/auction.js';
import { Bidder } from '../../placement/bidder.js';
import { isCompatible } from '../../placement/filters.js';
import { settingOf } from '../../settings/settings.js';
import { type Needs, needsOf } from '../../state/needs.js';
import type { State } from '../../state/state.js';
import { revisionKey, revisions, workIn } from '../records.js';
import { type Build, buildsInPhase, buildsOfApp, lastUserOf, namesIn } from './records.js';

/** What a build is made from, as the newest revision that uses it has it. Its output is logged under that name. */
export function recipeOf(state: State, build: Build): { owner: Owner; spec: Spec } | undefined {
  const user = lastUserOf(state, build);
  const content = user && revisions.get(state, revisionKey(user.app, user.revision));
  const work = content && workIn(content).find(({ name }) => namesIn(user.uses, build.id).includes(name));
  return work && { owner: { app: build.app, name: work.name, revision: user!.revision }, spec: work.spec };
}

export function taskFor(state: State, build: Build, cellId?: string): TaskDefinition {
  const { owner, spec } = recipeOf(state, build)!;
  const [mirror, registry] = [settingOf(state, 'images.mirror'), settingOf(state, 'images.registry')];
  return buildTaskOf(spec, owner, { id: build.id, cellId, mirror, registry });
}

export function buildNeeds(spec: Spec): Needs {
  return needsOf(buildTaskOf(spec, { app: '', name: '', revision: 0 }, { id: 'any' }));
}

/** The cells that could run it now, if no other build ran there. */
export function buildersFor(state: State, needs: Needs): Bidder[] {
  return [...cells.all(state)]
    .filter(([id]) => isReachable(state, id))
    .map(([, cell]) => new Bidder(state, cell))
    .filter((bidder) => isCompatible(bidder, { ...needs, homes: [] }) && bidder.hasRoomFor(needs.reservation));
}

export type Turn = { readonly cellId: string } | { readonly reason: string; readonly isUnplaced?: true };

export function turnOf(state: State, build: Build): Turn {
  const needs = buildNeeds(recipeOf(state, build)!.spec);
  const builders = buildersFor(state, needs);
  if (builders.length === 0) {
    return { reason: new Auction(state).obstacleTo(needs) ?? 'no cell is connected', isUnplaced: true };
  }
  const running = [...buildsInPhase(state, 'building').values()].filter(({ cellId }) => !isMissing(state, cellId!));
  const free = builders.filter(({ cell }) => !running.some(({ cellId }) => cellId === cell.id));
  // A cell that has built for the app has its cache.
  const earlier = [...buildsOfApp(state, build.app).values()].filter(({ endedAt }) => endedAt);
  const warm = earlier.sort((a, b) => Date.parse(b.endedAt!) - Date.parse(a.endedAt!)).map(({ cellId }) => cellId);
  const ranked = [
    ...warm.flatMap((cellId) => free.filter(({ cell }) => cell.id === cellId)),
    ...free.toSorted((a, b) => a.bid(needs) - b.bid(needs)),
  ];
  return ranked[0] ? { cellId: ranked[0].cell.id } : { reason: 'every cell that could run it is busy with a build' };
}
