import type { CellSummary } from './cells.js';

/** One word for a cell. `containers` is how many it holds. */
export function cellStateOf(
  { status, draining }: Pick<CellSummary, 'status' | 'draining'>,
  containers: number,
): string {
  if (status !== 'ready' || !draining) return status;
  return containers > 0 ? 'draining' : 'drained';
}
