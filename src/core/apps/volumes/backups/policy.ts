// What the manifest says about a service's backups. A change is in force once its revision is live.
import type { Backup, Keep } from '../../../../manifest/manifest.js';
import type { State } from '../../../state/state.js';
import { apps, contentOf, revisionIn } from '../../records.js';
import { namesIn } from '../service.js';
import { STORE } from './repository.js';

const DEFAULT_KEEP: Keep = { last: 7, daily: 7, weekly: 4, monthly: 12 };
export const DEFAULT_MAX_PAUSE_MS = 10_000;

/** By APP/SERVICE. */
export function backupsIn(state: State, appName: string): Map<string, Backup> {
  const app = apps.get(state, appName);
  const { services = [] } = app ? contentOf(state, app, revisionIn(app, 'live')) : {};
  return new Map(services.flatMap(({ name, backup }) => (backup ? [[`${appName}/${name}`, backup]] : [])));
}

export function backupOf(state: State, service: string): Backup | undefined {
  return backupsIn(state, namesIn(service).app).get(service);
}

/** Which snapshots to keep. Undefined keeps all, as for a service that was removed or is backed up only by hand. */
export function keepOf(state: State, service: string): Keep | undefined {
  if (service === STORE) return DEFAULT_KEEP;
  const backup = backupOf(state, service);
  return backup?.keep ?? (backup?.schedule && DEFAULT_KEEP);
}
