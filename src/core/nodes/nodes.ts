import { cells } from '../cells/cells.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

/** What placement needs to know of a cell's node. */
export interface Traits {
  /** The cell's own `--label`s, and what tools on its machine have made of them. */
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
  /** How much it has of each extended resource. */
  readonly resources: Readonly<Record<string, number>>;
}

/** By cell id. A cell whose node nobody has changed has no entry. */
export const nodes = new Table<Traits>('node');

/** Called for every cell in every auction, so it must be cheap. */
export function traitsOf(state: State, cellId: string): Traits {
  return (
    nodes.get(state, cellId) ?? {
      labels: cells.get(state, cellId)?.description.labels ?? {},
      taints: [],
      resources: {},
    }
  );
}
