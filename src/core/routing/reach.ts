// Where an LRP's records overstate or understate how many of its instances serve.
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

export interface Refusal {
  readonly routerName: string;
  readonly address: string;
  readonly cause: string;
}

export interface Reach {
  /** What to add to the number of routable instances to get those that are known to serve. */
  readonly correction: number;
  /** Instances on cells that have no link, and the first few of those cells. */
  readonly cutOff: number;
  readonly cellIds: readonly string[];
  /** Other instances, which a router cannot connect to, and one of them. */
  readonly refusing: number;
  readonly refusal?: Refusal;
}

/** By process guid. An LRP whose records tell the truth has no entry. */
export const reaches = new Table<Reach>('reach', 'volatile');

/** The instances that are known to serve. One that is being moved counts while its old copy does. */
export function healthyIn(state: State, processGuid: string): number {
  return Math.max(0, state.process(processGuid).tally.routable + (reaches.get(state, processGuid)?.correction ?? 0));
}
