import type { State } from '../state/state.js';
import { cells, links } from './cells.js';

/** Registered, but without a link: the server cannot tell what runs there. */
export function isCutOff(state: State, cellId: string): boolean {
  return cells.get(state, cellId) !== undefined && !links.get(state, cellId);
}
