import { type CellSummary, listCells, removeCell } from '../../api/cells.js';
import { formatBytes, formatMb } from '../../api/format.js';
import { ApiClient } from '../../client/api-client.js';
import { confirm } from '../output/confirm.js';
import { note, paint, print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { resolveTarget, type TargetOptions } from '../target.js';

function statusOf({ status, draining, used }: CellSummary): string {
  const drain = used.containers > 0 ? 'draining' : 'drained';
  if (status === 'ready') return draining ? paint('yellow', drain) : paint('green', status);
  return paint(status === 'lost' ? 'red' : 'yellow', draining ? `${status}, ${drain}` : status);
}

/** Those after ADDRESS are left out when no cell has anything in them. */
const COLUMNS: [heading: string, valuesOf: (cell: CellSummary) => string[]][] = [
  ['CELL', ({ id }) => [printable(id)]],
  ['STATUS', (cell) => [statusOf(cell)]],
  ['ADDRESS', ({ address }) => [printable(address)]],
  ['KIND', ({ kind }) => (kind ? [kind] : [])],
  ['ZONE', ({ zone }) => (zone ? [printable(zone)] : [])],
  ['CONTAINERS', ({ used, capacity }) => [`${used.containers}/${capacity.containers}`]],
  ['MEMORY', ({ used, capacity }) => [`${formatMb(used.memoryMb)}/${formatMb(capacity.memoryMb)}`]],
  ['DISK', ({ used, capacity }) => [`${formatMb(used.diskMb)}/${formatMb(capacity.diskMb)}`]],
  ['DISK FREE', ({ disk }) => (disk ? [formatBytes(disk.freeBytes)] : [])],
  ['STACKS', ({ stacks }) => stacks.map((stack) => printable(stack))],
  [
    'RESOURCES',
    ({ used, capacity }) =>
      Object.entries(capacity.resources).map(([name, all]) => `${name}:${used.resources[name] ?? 0}/${all}`),
  ],
  ['TAGS', ({ tags }) => tags.map((tag) => printable(tag))],
  ['TAINTS', ({ taints }) => taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`)],
  ['LABELS', ({ labels }) => Object.entries(labels).map(([key, value]) => printable(`${key}=${value}`))],
];

export async function showCells(options: TargetOptions & { json?: boolean }): Promise<void> {
  const { cells, held } = await new ApiClient(resolveTarget(options)).call(listCells, {});
  if (held) note('the store has gone back in time, so nothing is being stopped. See `skep resume --dry-run`.');
  if (options.json) return printJson(cells);
  if (cells.length === 0) return note('no cell has joined yet. `skep token create` prints the command for one.');
  const columns = COLUMNS.filter(([, valuesOf]) => cells.some((cell) => valuesOf(cell).length > 0));
  const rows = cells.map((cell) => columns.map(([, valuesOf]) => valuesOf(cell).join(',') || '-'));
  process.stdout.write(
    formatTable(
      columns.map(([heading]) => heading),
      rows,
    ),
  );
  for (const { id, fault } of cells) if (fault) note(`the cell ${id} gets no new work: ${printable(fault)}`);
}

export async function forgetCell(id: string, options: TargetOptions & { yes?: boolean }): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const cell = (await client.call(listCells, {})).cells.find((known) => known.id === id);
  const volumes = cell?.volumes.length ? ` Its volumes (${cell.volumes.join(', ')}) will start empty elsewhere.` : '';
  // The server refuses the other cases, with its reason.
  if (cell && cell.status !== 'ready' && cell.status !== 'faulty')
    await confirm(`Forget the cell ${id} for good?${volumes}`, options);
  await client.call(removeCell, { cell: id });
  print(`Removed the cell ${id}.${volumes}`);
}
