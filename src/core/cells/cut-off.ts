import { allReps, diegoService, repOf } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { cells, links } from './cells.js';

/** Registered, but without a link, or a rep while Locket is off: the server cannot tell what runs there. */
export function isCutOff(state: State, cellId: string): boolean {
  if (cells.get(state, cellId)) return !links.get(state, cellId);
  return !diegoService(state) && repOf(state, cellId) !== undefined;
}

export function cutOffCells(state: State): string[] {
  const reps = diegoService(state) ? [] : [...allReps(state)].map(({ cellId }) => cellId);
  return [...cells.all(state).keys(), ...reps].filter((cellId) => isCutOff(state, cellId));
}
