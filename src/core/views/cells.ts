import type { CellSummary } from '../../api/cells.js';
import type { CellPresence } from '../../model/schemas.js';
import { type Cell, cells, isReachable } from '../cells/cells.js';
import { cellConditions } from '../cells/conditions.js';
import { traitsOf } from '../nodes/nodes.js';
import { volumesOnCell } from '../placement/volumes.js';
import { allReps, diegoService, stacksOf } from '../reps/reps.js';
import type { State } from '../state/state.js';

const NO_CAPACITY = { memoryMb: 0, diskMb: 0, containers: 0 };

function statusOf(state: State, { description, status }: Cell): CellSummary['status'] {
  if (isReachable(state, description.id)) return cellConditions.get(state, description.id)?.fault ? 'faulty' : 'ready';
  if (status === 'present') return 'disconnected';
  return status === 'leaving' ? 'stopped' : 'lost';
}

function summariseRep(state: State, rep: CellPresence): CellSummary {
  const { cellId: id, zone, repUrl, repAddress, placementTags, annotations } = rep;
  const { capacity = NO_CAPACITY } = rep;
  const { memoryMb, diskMb, containers } = state.ledger(id).usage;
  return {
    id,
    kind: 'diego',
    status: diegoService(state) ? 'ready' : 'disconnected',
    zone,
    address: repUrl || repAddress,
    stacks: stacksOf(rep),
    tags: placementTags,
    labels: annotations,
    taints: [],
    draining: false,
    capacity: { memoryMb: capacity.memoryMb, diskMb: capacity.diskMb, containers: capacity.containers, resources: {} },
    used: { memoryMb, diskMb, containers, resources: {} },
    volumes: [],
  };
}

export function summariseCells(state: State): CellSummary[] {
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
      volumes: [...volumesOnCell(state, id).keys()],
    };
  });
  for (const rep of allReps(state)) summaries.push(summariseRep(state, rep));
  const collator = new Intl.Collator('en', { numeric: true });
  return summaries.sort((a, b) => collator.compare(a.id, b.id));
}
