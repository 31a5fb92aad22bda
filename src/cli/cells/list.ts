import { type CellSummary, listCells } from '../../api/cells.js';
import { ApiClient } from '../../client/api-client.js';
import { formatTable } from '../output/table.js';
import { resolveTarget, type TargetOptions } from '../target.js';

const size = (mb: number): string => (mb < 1024 ? `${mb}MB` : `${Number((mb / 1024).toFixed(1))}GB`);

function rowOf({ id, status, zone, address, stacks, tags, labels, capacity, used }: CellSummary): string[] {
  const marks = [
    ...Object.entries(labels).map(([key, value]) => `${key}=${value}`),
    ...tags.map((tag) => `tag:${tag}`),
  ];
  return [
    id,
    status,
    zone || '-',
    address,
    `${used.containers}/${capacity.containers}`,
    `${size(used.memoryMb)}/${size(capacity.memoryMb)}`,
    `${size(used.diskMb)}/${size(capacity.diskMb)}`,
    stacks.join(',') || '-',
    marks.join(',') || '-',
  ];
}

export async function showCells(options: TargetOptions & { json?: boolean }): Promise<void> {
  const { cells } = await new ApiClient(resolveTarget(options)).call(listCells, {});
  const headings = ['CELL', 'STATUS', 'ZONE', 'ADDRESS', 'CONTAINERS', 'MEMORY', 'DISK', 'STACKS', 'LABELS'];
  if (options.json) process.stdout.write(`${JSON.stringify(cells, null, 2)}\n`);
  else if (cells.length === 0) process.stderr.write('No cell has connected yet. Start one with `skep cell`.\n');
  else process.stdout.write(formatTable(headings, cells.map(rowOf)));
}
