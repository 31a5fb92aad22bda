// A server that is down posts nothing, so it asks cells beforehand to post that for it.
import type { LookoutDuty } from '../../api/link.js';
import { cells, links } from '../cells/cells.js';
import { settingOf } from '../settings/settings.js';
import type { State } from '../state/state.js';

/** The first outlasts a restart of the server. The second is for when the first cell went down with the server. */
const WAITS_MS = [20_000, 5 * 60_000];

/** By cell. Those on other machines than the server's come first, since they outlive that machine. */
export function lookoutDuties(state: State, isOnServer: (address: string) => boolean): Map<string, LookoutDuty> {
  const webhook = settingOf(state, 'alerts.webhook');
  if (webhook === undefined) return new Map();
  const able = [...links.all(state).keys()].sort().flatMap((id) => {
    const description = cells.get(state, id)?.description;
    return description?.features?.includes('lookout') ? [{ id, rank: Number(isOnServer(description.address)) }] : [];
  });
  const chosen = able.sort((a, b) => a.rank - b.rank).slice(0, WAITS_MS.length);
  return new Map(chosen.map(({ id }, at) => [id, { webhook, afterMs: WAITS_MS[at]! }]));
}
