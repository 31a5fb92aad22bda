import { cells, links } from '../cells/cells.js';
import { forgetClock } from '../cells/clocks.js';
import { accept, type Context, type Decision, refuse, together } from '../decision.js';
import { revokeCell } from '../identity/identities.js';
import { forgetNode } from '../nodes/edits.js';
import { volumeHomes, volumesOnCell } from '../placement/volumes.js';
import { locks } from '../reps/locks.js';
import { diegoService, repOf } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { cellCopies } from '../volumes/copies.js';
import { liftFences } from '../volumes/fenced.js';
import { noSuchCell } from './drain.js';

/** Forgets a cell, its volumes, its node and its identity. Convergence then replaces whatever still names it. */
export function removeCell(state: State, cellId: string, context: Context): Decision {
  // Without Locket, nothing else would end its presence.
  if (repOf(state, cellId) && !diegoService(state)) return accept([locks.put(state, cellId, undefined)]);
  if (!cells.get(state, cellId)) return noSuchCell(state, cellId);
  if (links.get(state, cellId)) {
    return refuse(
      'ResourceConflict',
      `the cell ${cellId} is connected: run \`skep drain ${cellId}\`, stop the cell, and then remove it`,
    );
  }
  const homes = [...volumesOnCell(state, cellId).keys()].map((id) => volumeHomes.put(state, id, undefined));
  return together([
    accept([cells.put(state, cellId, undefined), cellCopies.put(state, cellId, undefined), ...homes]),
    liftFences(state, cellId, () => true),
    forgetNode(state, cellId),
    forgetClock(state, { cellId }),
    revokeCell(state, cellId, context),
  ]);
}
