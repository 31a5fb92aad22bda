import type { CellSummary } from '../../api/cells.js';
import { type Cell, cells, isReachable } from '../cells/cells.js';
import { cellConditions } from '../cells/conditions.js';
import { traitsOf } from '../nodes/nodes.js';
import { volumeHomes } from '../placement/volumes.js';
import type { State } from '../state/state.js';

function statusOf(state: State, { description, status }: Cell): CellSummary['status'] {
  if (isReachable(state, description.id)) return cellConditions.get(state, description.id)?.fault ? 'faulty' : 'ready';
  if (status === 'present') return 'disconnected';
  return status === 'leaving' ? 'stopped' : 'lost';
}

export function summariseCells(state: State): CellSummary[] {
  const volumes = new Map<string, string[]>();
  for (const [id, { cellId }] of volumeHomes.all(state)) volumes.set(cellId, [...(volumes.get(cellId) ?? []), id]);

  const summaries = [...cells.all(state).values()].map((cell): CellSummary => {
    const { id, zone, address, stacks, tags, capacity } = cell.description;
    const { labels, taints, resources } = traitsOf(state, id);
    const { memoryMb, diskMb, containers, resources: taken } = state.ledger(id).usage;
    return {
      id,
      status: statusOf(state, cell),
      fault: cellConditions.get(state, id)?.fault,
      disk: cellConditions.get(state, id)?.disk,
      zone,
      address,
      stacks: stacks.map(({ name }) => name),
      tags,
      labels,
      taints: [...taints],
      draining: cell.drain !== undefined,
      capacity: { ...capacity, resources },
      used: { memoryMb, diskMb, containers, resources: Object.fromEntries(taken ?? []) },
      volumes: volumes.get(id) ?? [],
    };
  });
  const collator = new Intl.Collator('en', { numeric: true });
  return summaries.sort((a, b) => collator.compare(a.id, b.id));
}
