import { type CellSummary, listCells } from '../../api/cells.js';
import { type Cell, cells, isReachable } from '../../core/cells/cells.js';
import type { State } from '../../core/state/state.js';
import { serve } from '../http/endpoints.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

function statusOf(state: State, { description, status }: Cell): CellSummary['status'] {
  if (status === 'present') return isReachable(state, description.id) ? 'ready' : 'disconnected';
  return status === 'leaving' ? 'stopped' : 'lost';
}

function summarise(state: State, cell: Cell): CellSummary {
  const { id, zone, address, stacks, tags, labels, capacity } = cell.description;
  const { memoryMb, diskMb, containers } = state.ledger(id);
  const used = { memoryMb, diskMb, containers };
  return {
    id,
    status: statusOf(state, cell),
    zone,
    address,
    stacks: stacks.map(({ name }) => name),
    tags,
    labels,
    capacity,
    used,
  };
}

export function cellRoutes({ engine }: ServerParts): Route[] {
  return [
    serve(listCells, async () => {
      const all = await engine.read((state) => [...cells.all(state).values()].map((cell) => summarise(state, cell)));
      return { cells: all.sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true })) };
    }),
  ];
}
