import type { CellSummary } from '../../api/cells.js';
import type { CellTile, Overview } from '../../api/overview.js';
import { apps } from '../apps/records.js';
import { cells as allCells, isReachable } from '../cells/cells.js';
import { listProblems } from '../problems/list.js';
import type { State } from '../state/state.js';
import { seesApp, type Viewer } from '../viewer.js';
import { summariseCells } from '../views/cells.js';
import { nameOf, nameOfProcess } from '../work-names.js';
import { totalsOf } from './totals.js';

const LISTED_PROBLEMS = 20;
const MAX_CELLS_WITH_WORK = 36;
const NAMES_PER_CELL = 6;

function workOn(state: State, cellId: string): CellTile['work'] {
  const { instances, tasks } = state.ledger(cellId);
  const names = [
    ...[...instances].map(({ processGuid }) => nameOfProcess(state, processGuid)),
    ...[...tasks].map(nameOf),
  ];
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts]
    .map(([name, count]) => ({ name, count }))
    .sort((a, b) => b.count - a.count || (a.name < b.name ? -1 : 1))
    .slice(0, NAMES_PER_CELL);
}

function tileOf({ id, zone, status, draining, used, capacity }: CellSummary): CellTile {
  const shares = (['memoryMb', 'diskMb', 'containers'] as const).map((name) => used[name] / (capacity[name] || 1));
  return {
    id,
    zone,
    status,
    draining,
    containers: used.containers,
    percentFull: Math.round(100 * Math.max(...shares)),
  };
}

export function overviewOf(state: State, viewer?: Viewer): Overview {
  const { problems, total } = listProblems(state, { limit: LISTED_PROBLEMS, viewer });
  const isDeployer = viewer?.role === 'deployer';
  const cells = isDeployer ? [] : summariseCells(state);
  const isSmall = cells.length <= MAX_CELLS_WITH_WORK;
  return {
    problems,
    problemCount: total,
    ...totalsOf(state, viewer),
    apps: [...apps.all(state).keys()].filter((name) => seesApp(viewer, name)).length,
    cells: cells.map((cell) => ({ ...tileOf(cell), work: isSmall ? workOn(state, cell.id) : undefined })),
    cellsAway: isDeployer ? [...allCells.all(state).keys()].filter((id) => !isReachable(state, id)) : undefined,
  };
}
