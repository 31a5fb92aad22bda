import type { CellCondition, CellDescription } from '../api/link.js';
import { gauge, labelled } from '../platform/metrics/exposition.js';
import type { Reconciler } from './reconciler.js';

const MIB = 2 ** 20;

export function cellMetrics(
  { capacity }: CellDescription,
  reconciler: Reconciler,
  { disk, fault }: CellCondition,
): string[] {
  const { linked, reports } = reconciler.snapshot();
  const containers = (['instance', 'task'] as const).flatMap((kind) => {
    const counts = { starting: 0, running: 0, completed: 0 };
    for (const { subject, state } of reports) if (subject.kind === kind) counts[state]++;
    return labelled('state', counts).map(([labels, count]) => [{ kind, ...labels }, count] as const);
  });
  return [
    gauge('cell_linked', '1 while the cell has a link to a server.', Number(linked)),
    gauge('cell_faulty', '1 while the cell cannot create work.', Number(fault !== undefined)),
    gauge('cell_disk_free_bytes', "Free space on the disk of the cell's data folder.", disk?.freeBytes ?? 0),
    gauge('cell_containers', 'Containers by kind and state.', containers),
    gauge('cell_capacity_memory_bytes', 'Memory that the cell offers.', capacity.memoryMb * MIB),
    gauge('cell_capacity_disk_bytes', 'Disk that the cell offers.', capacity.diskMb * MIB),
    gauge('cell_capacity_containers', 'Container slots that the cell offers.', capacity.containers),
  ];
}
