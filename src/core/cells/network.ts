// The cells' places in the private network.
import * as z from 'zod';
import { overlapWith } from '../../api/network/layout.js';
import type { NetworkCondition } from '../../api/network/link.js';
import { accept, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { cells } from './cells.js';

/** Its one row sets this cluster's network apart from another's on the same machine. */
export const networks = new Table<{ readonly id: string }>('network', z.object({ id: z.string() }));
export const THE_NETWORK = 'network';

/** By cell: the position of its block in the range. */
export const cellBlocks = new Table<{ readonly position: number }>('network-block', z.object({ position: z.int() }));

/** What each linked cell last said of its part. */
export const networkConditions = new Table<NetworkCondition>('network-condition', 'volatile');

export function noteNetworkCondition(state: State, cellId: string, condition: NetworkCondition | undefined): Decision {
  const isNews = condition ?? networkConditions.get(state, cellId);
  return accept(isNews ? [networkConditions.put(state, cellId, condition)] : []);
}

/** Why the cluster cannot have this range. */
export function obstacleToRange(state: State, range: string): string | undefined {
  for (const [id, { description }] of cells.all(state)) {
    const network = overlapWith(range, description.network?.networks ?? []);
    if (network) return `overlaps ${network}, a network of the cell ${id}. Choose a block that no machine uses.`;
  }
  return undefined;
}
