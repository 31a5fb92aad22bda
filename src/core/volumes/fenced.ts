// An instance that may still run on data which has been replaced, on a cell that cannot be told to stop it. Routers and
// cells break their open connections to it, or a client with a pool of them would go on writing there.
import * as z from 'zod';
import { accept, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

const fencedInstance = z.object({
  cellId: z.string(),
  host: z.string(),
  hostPorts: z.array(z.int()),
  /** A container's own. */
  address: z.string().optional(),
});
export type FencedInstance = Readonly<z.infer<typeof fencedInstance>>;

/** By instance guid, until its cell says that it has ended. */
export const fencedInstances = new Table<FencedInstance>('fenced-instance', fencedInstance);
const fencedOnCell = fencedInstances.index(({ cellId }) => cellId);

/** Lifts the fences of those of a cell's instances that have ended. */
export function liftFences(state: State, cellId: string, hasEnded: (id: string) => boolean): Decision {
  const ended = [...fencedOnCell(state, cellId).keys()].filter(hasEnded);
  return accept(ended.map((id) => fencedInstances.put(state, id, undefined)));
}
