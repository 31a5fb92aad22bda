// The changes that a restored server would miss most, which make the store's backup due before its day is over.
import { cells } from '../../../cells/cells.js';
import type { Change, Context, Decision } from '../../../decision.js';
import { holders } from '../../../identity/identities.js';
import { volumeHomes } from '../../../placement/volumes.js';
import { settings } from '../../../settings/settings.js';
import type { State } from '../../../state/state.js';
import { isoTime } from '../../../time.js';
import { type App, apps, revisionIn } from '../../records.js';
import { secrets } from '../../secrets/secrets.js';
import { accessOf, putRepository, repositoryOf, withChore } from './repository.js';

const liveOf = (app: App | undefined): number | undefined => app && revisionIn(app, 'live')?.number;

export function isWorthSaving(change: Change): boolean {
  if (apps.owns(change)) return liveOf(change.before) !== liveOf(change.after);
  if (volumeHomes.owns(change)) return change.before?.cellId !== change.after?.cellId;
  if (cells.owns(change)) return !change.before !== !change.after;
  return secrets.owns(change) || settings.owns(change) || holders.owns(change);
}

export function noteStoreChange(state: State, { nowNs }: Context): Decision | undefined {
  const repository = repositoryOf(state);
  if (!repository || !accessOf(repository) || repository.chores.store?.changedAt) return undefined;
  return putRepository(state, withChore(repository, 'store', { changedAt: isoTime(nowNs) }));
}
