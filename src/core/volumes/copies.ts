import * as z from 'zod';
import { volumeCopy, type VolumeCopy } from '../../api/volumes/link.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

const storedCopies = z.object({ folderId: z.string(), copies: z.array(volumeCopy).readonly() });
export type CellCopies = Readonly<z.infer<typeof storedCopies>>;

/** By cell: what it last said that it holds. A cell of the first release says nothing, and has no entry. */
export const cellCopies = new Table<CellCopies>('volume-copies', storedCopies);
/** By the id of a volume. */
export const cellsWithCopyOf = cellCopies.index(({ copies }) => copies.map(({ id }) => id));

/** The copy that a container on this cell would get. */
export function mountableCopy(state: State, cellId: string, id: string): VolumeCopy | undefined {
  return cellCopies.get(state, cellId)?.copies.find((copy) => copy.id === id && !copy.kept);
}
