import type { CellDescription } from '../../api/link.js';
import type { Needs } from '../state/needs.js';

/** Something that a cell either offers or does not, however empty it is. */
export interface Filter {
  passes(cell: CellDescription, needs: Needs): boolean;
  /** The placement error when it is the last filter that any cell got to. */
  error(needs: Needs): string;
}

function describeTags(tags: readonly string[]): string {
  const quoted = tags.map((tag) => `"${tag}"`);
  if (quoted.length === 0) return 'no placement tags';
  if (quoted.length === 1) return `placement tag ${quoted[0]}`;
  return `placement tags ${quoted.slice(0, -1).join(', ')} and ${quoted.at(-1)}`;
}

export const FILTERS: readonly Filter[] = [
  {
    passes: (cell, { scheme, stack }) =>
      stack === undefined ? cell.schemes.includes(scheme) : cell.stacks.some(({ name }) => name === stack),
    error: () => 'found no compatible cell for required rootfs',
  },
  {
    // No cell has a volume driver.
    passes: (_cell, { volumeDrivers }) => volumeDrivers.length === 0,
    error: () => 'found no compatible cell with required volume drivers',
  },
  {
    passes: (cell, { tags }) =>
      cell.tags.every((tag) => tags.includes(tag)) && tags.every((tag) => cell.tags.includes(tag)),
    error: ({ tags }) => `found no compatible cell with ${describeTags(tags)}`,
  },
];
