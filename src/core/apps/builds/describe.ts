import type { BuildStatus } from '../../../api/builds.js';
import type { State } from '../../state/state.js';
import { heldUpBy } from './phases.js';
import { recipeOf, turnOf } from './queue.js';
import { type Build, builds, namesIn, usesOf } from './records.js';

function waitOf(state: State, build: Build): Pick<BuildStatus, 'reason' | 'isUnplaced'> {
  if (!recipeOf(state, build)) return {};
  const awaited = heldUpBy(state, build);
  if (awaited) return { reason: `it waits for ${awaited}` };
  const turn = turnOf(state, build);
  return 'reason' in turn ? turn : {};
}

/** The builds that a revision uses. */
export function describeBuilds(state: State, app: string, revision: number): BuildStatus[] | undefined {
  const uses = usesOf(state, app, revision);
  if (uses.length === 0) return undefined;
  return [...new Set(uses.flatMap(([, id]) => builds.get(state, id) ?? []))].map((build) => {
    const { id, phase, createdAt, endedAt, cellId, run, reason, lastLines, result } = build;
    const { digest, bytes, repository } = result ?? {};
    return {
      ...{ id, names: namesIn(uses, id), phase, createdAt, endedAt, cellId, run, reason, lastLines },
      ...{ digest, bytes, repository, isRebuild: (result && phase !== 'done') || undefined },
      ...(phase === 'queued' && waitOf(state, build)),
    };
  });
}
