// Which work skep leaves to Diego's auctioneer.
import type { CellDescription } from '../../api/link.js';
import type { CellPresence } from '../../model/schemas.js';
import { cells } from '../cells/cells.js';
import { allReps, diegoService, stacksOf } from '../reps/reps.js';
import type { Needs } from '../state/needs.js';
import type { DesiredRecord, TaskRecord } from '../state/records.js';
import type { State } from '../state/state.js';

const hasAll = (have: readonly string[], wanted: readonly string[]): boolean =>
  wanted.every((tag) => have.includes(tag));

function suitsRep(rep: CellPresence, { scheme, stack, tags }: Needs): boolean {
  const { placementTags, optionalPlacementTags, rootfsProviders } = rep;
  return (
    hasAll(tags, placementTags) &&
    hasAll([...placementTags, ...optionalPlacementTags], tags) &&
    (stack === undefined ? rootfsProviders.some(({ name }) => name === scheme) : stacksOf(rep).includes(stack))
  );
}

/**
 * Whether an operator meant the cell for this work, by giving it the stack or the tags. That it runs images does not
 * show it: most cells do, and Diego's work would then move there whenever the reps were out of reach.
 */
function isMeantFor(cell: CellDescription, { scheme, stack, tags }: Needs): boolean {
  if (!hasAll(tags, cell.tags) || !hasAll(cell.tags, tags)) return false;
  if (stack !== undefined) return cell.stacks.some(({ name }) => name === stack);
  return tags.length > 0 && cell.schemes.includes(scheme);
}

/** A rep would skip a policy, so work that has one, as all of an app's does, stays on skep's own cells. */
export function isDelegated(state: State, { policy, needs }: DesiredRecord | TaskRecord): boolean {
  if (policy || !diegoService(state)?.hasAuctioneer) return false;
  for (const rep of allReps(state)) if (suitsRep(rep, needs)) return true;
  return ![...cells.all(state).values()].some(({ description }) => isMeantFor(description, needs));
}
