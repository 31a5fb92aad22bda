// The list as people and programs get it.
import { count } from '../../api/format.js';
import { MAX_LISTED_PROBLEMS, type Problem, type ProblemList, THE_CLUSTER } from '../../api/problems.js';
import type { Obstacle } from '../../api/why.js';
import { problemsOf } from '../open-problems.js';
import { isDelegated } from '../placement/delegation.js';
import { obstaclesTo } from '../placement/explain.js';
import type { State } from '../state/state.js';
import { onlySeen, type Viewer } from '../viewer.js';

/** When more cells than this have the same problem, they are listed as one. */
const MAX_SINGLE_CELLS = 3;
const NAMED_CELLS = 8;
/** Explaining why work fits nowhere takes a look at every cell. */
const MAX_EXPLANATIONS = 5;

const FOLDED = new Set(['cell-lost', 'cell-disconnected', 'cell-stopped']);

function asOne(group: readonly Problem[]): Problem {
  const { type, severity, since } = group[0]!;
  const named = group.slice(0, NAMED_CELLS).map(({ cellId }) => cellId);
  return {
    ...{ id: type, type, severity, since, subject: THE_CLUSTER, degrades: false, count: group.length },
    message: `${count(group.length, 'cell')} are ${type.replace('cell-', '')}`,
    cause: `${named.join(', ')}${group.length > named.length ? ', …' : ''}`,
    remedy: 'Check their machines, and the network between them and the server. `skep cells` lists them.',
  };
}

/** Keeps the order. */
function withCellsFolded(problems: readonly Problem[]): Problem[] {
  const groups = new Map([...FOLDED].map((type) => [type, problems.filter((problem) => problem.type === type)]));
  return problems.flatMap((problem) => {
    const group = groups.get(problem.type) ?? [];
    if (group.length <= MAX_SINGLE_CELLS) return problem;
    return problem === group[0] ? asOne(group) : [];
  });
}

/** Why work fits nowhere changes with every cell, so it is worked out only for those who ask. */
function withObstacles(state: State, problems: readonly Problem[]): Problem[] {
  const known = new Map<string, Obstacle[]>();
  return problems.map((problem) => {
    const { type, processGuid = '', taskGuid = '' } = problem;
    const work = type.endsWith('unplaced') && (state.desired.get(processGuid) ?? state.tasks.get(taskGuid));
    if (!work || isDelegated(state, work)) return problem;
    const { needs } = work;
    if (!known.has(needs.key) && known.size < MAX_EXPLANATIONS) known.set(needs.key, obstaclesTo(state, needs));
    return { ...problem, obstacles: known.get(needs.key) };
  });
}

export interface ProblemQuery {
  readonly viewer?: Viewer;
  readonly app?: string;
  readonly name?: string;
  /** Of a process or a task. */
  readonly guid?: string;
  readonly limit?: number;
  /** With obstacles. */
  readonly explained?: boolean;
}

export function listProblems(
  state: State,
  { viewer, app, name, guid, limit = MAX_LISTED_PROBLEMS, explained = true }: ProblemQuery = {},
): ProblemList {
  const all = withCellsFolded(onlySeen(viewer, problemsOf(state, app))).filter(
    (problem) =>
      (name === undefined || (problem.name ?? name) === name) &&
      (guid === undefined || guid === (problem.processGuid ?? problem.taskGuid)),
  );
  const listed = all.slice(0, limit);
  return { problems: explained ? withObstacles(state, listed) : listed, total: all.length };
}
