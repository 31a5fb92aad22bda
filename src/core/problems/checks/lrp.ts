// What the checks of an LRP's instances share.
import { ownerOf } from '../../apps/process-guids.js';
import { apps, type ServiceLrp } from '../../apps/records.js';
import type { Change } from '../../decision.js';
import { healthyIn } from '../../routing/reach.js';
import type { State } from '../../state/state.js';
import type { Finding } from '../check.js';

export interface LrpStanding {
  readonly processGuid: string;
  /** What `skep logs` and `skep why` take. */
  readonly label: string;
  readonly wanted: number;
  readonly healthy: number;
  /** For an app's: its own entry, and those of the service's other revisions. */
  readonly own?: ServiceLrp;
  readonly others: readonly ServiceLrp[];
  /** The fields that all its problems have. */
  readonly about: Pick<Finding, 'app' | 'name' | 'processGuid' | 'key' | 'topic' | 'severity' | 'degrades'>;
}

export function standingOf(state: State, processGuid: string): LrpStanding {
  const { app, name } = ownerOf(processGuid) ?? {};
  const lrps = (apps.get(state, app ?? '')?.lrps ?? []).filter(({ service }) => service === name);
  const own = lrps.find((lrp) => lrp.processGuid === processGuid);
  const others = lrps.filter((lrp) => lrp !== own && (lrp.role !== 'outgoing' || lrp.count > 0));
  const wanted =
    own?.role === 'serving' && others.length === 0 ? own.instances : state.desired.get(processGuid)?.wanted;
  const healthy = Math.min(wanted ?? 0, healthyIn(state, processGuid));
  const label = own ? `${app}/${name}` : processGuid;
  const about = {
    ...(own && { app, name, key: String(own.revision), degrades: true }),
    processGuid,
    topic: `instances:${label}`,
    severity: healthy === 0 && !others.some(({ count }) => count > 0) ? 'critical' : 'warning',
  } as const;
  return { processGuid, label, wanted: wanted ?? 0, healthy, own, others, about };
}

/** The LRPs whose standing a change to an app may alter. */
export function lrpsChangedBy(change: Change): string[] {
  if (!apps.owns(change)) return [];
  return [...(change.before?.lrps ?? []), ...(change.after?.lrps ?? [])].map(({ processGuid }) => processGuid);
}
