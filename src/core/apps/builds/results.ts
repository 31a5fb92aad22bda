// Which result a piece of work runs, and what happens when no copy of it is left.
import type { BuildLocation } from '../../../api/builds.js';
import { create } from '../../../model/messages.js';
import type { Policy } from '../../../model/schemas.js';
import { cells, links } from '../../cells/cells.js';
import { accept, answering, type Context, type Decision } from '../../decision.js';
import type { State } from '../../state/state.js';
import { hasWaited, MINUTE_NS, nsOf } from '../../time.js';
import { type Build, buildIn, builds, isUnfinished, usesOf } from './records.js';

/** Every instance that lacks a result asks for it, and a build that fails must not run all the time. */
const REBUILD_PAUSE_NS = MINUTE_NS;

function buildOf(state: State, { owner, built }: Partial<Policy> = {}): Build | undefined {
  return built && owner && buildIn(state, usesOf(state, owner.app, owner.revision), owner.name);
}

/** An LRP or a task as its cell gets it. An image in the team's registry is pulled like any other. */
export function withResult<Definition extends { rootFs: string; policy?: Policy }>(
  state: State,
  definition: Definition,
): Definition {
  const build = buildOf(state, definition.policy);
  if (!build) return definition;
  const { digest, repository } = build.result ?? {};
  const built = repository === undefined ? create('Built', { build: build.id, digest }) : undefined;
  // The work's login is for its base image, and must not be shown to this registry.
  const pulled = repository && { rootFs: `docker://${repository}#${digest}`, imageUsername: '', imagePassword: '' };
  return { ...definition, ...pulled, policy: { ...definition.policy!, built } };
}

/** Whether any work that has been placed on the cell runs the result of this build. */
export function cellNeedsBuild(state: State, cellId: string, id: string): boolean {
  const { instances, tasks } = state.ledger(cellId);
  const definitions = [...tasks, ...[...instances].map(({ processGuid }) => state.desired.get(processGuid))];
  return definitions.some((record) => buildOf(state, record?.policy)?.id === id);
}

/** How a build stands for a cell that needs it, when the server has no whole result of it and no linked cell has. */
export function replaceResult(state: State, id: string, { nowNs }: Context): Decision<BuildLocation> {
  const build = builds.get(state, id);
  const answer = (location: BuildLocation): Decision<BuildLocation> => answering(location, accept());
  if (!build) return answer({ state: 'failed', reason: 'no kept revision has this build' });
  const again = {
    state: 'waiting',
    what: 'a new build from its source, since no copy of the old one is left',
  } as const;
  if (isUnfinished(build)) return answer(build.result ? again : { state: 'waiting', what: 'its build' });
  if (!build.result || (build.phase !== 'done' && !hasWaited(nsOf(build.endedAt!), REBUILD_PAUSE_NS, nowNs))) {
    const what = build.result ? 'no copy of its build is left, and a new one' : 'its build';
    return answer({ state: 'failed', reason: `${what} ${build.reason ? `failed: ${build.reason}` : 'was cancelled'}` });
  }
  const [away] =
    [...cells.all(state)].find(([cellId, { status }]) => status !== 'lost' && !links.get(state, cellId)) ?? [];
  if (away !== undefined)
    return answer({ state: 'waiting', what: `the cell ${away}, which may have a copy of its build` });
  const queued: Build = {
    ...build,
    phase: 'queued',
    attempts: 0,
    endedAt: undefined,
    reason: undefined,
    lastLines: undefined,
  };
  return answering(again, accept([builds.put(state, id, queued)]));
}
