// One step of moving a service's instances to the LRP that it is heading for. An undo is the same, towards the old one.
import type { Service } from '../../../manifest/manifest.js';
import { HEALTH_DEFAULTS, isChecked } from '../../../manifest/workloads.js';
import { cells } from '../../cells/cells.js';
import { routableIn } from '../../routing/table.js';
import type { InstanceRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { hasWaited, MILLISECOND_NS, SECOND_NS } from '../../time.js';
import type { ServiceLrp } from '../records.js';
import { indicesOf, type StopOrder } from '../scaling/per-cell.js';

/** Without a check, an instance is running as soon as it is spawned. Only by staying up does it show that it works. */
const PROBATION_NS = 2n * SECOND_NS;
const DEFAULT_WATCH_MS = 5000;
/**
 * A larger LRP is judged by its tally where possible, to avoid a scan. The tally misses only instances that are moving.
 */
const MAX_SCANNED = 1000;

export interface Health {
  /** Indices that are served, and have been for long enough. */
  readonly proven: number;
  /** When the next of the others will have been. */
  readonly nextAtNs?: bigint;
}

/** An index that is being moved is served by its evacuating copy. One on a lost cell may be served by nothing. */
function servedSinceNs(state: State, { processGuid }: ServiceLrp, index: number): bigint | undefined {
  const slot = state.slot(processGuid, index);
  // In the commit in which a cell is lost, a rollout steps before that cell's instances have been made suspects.
  const isLost = ({ cellId, hasVolumes }: InstanceRecord): boolean =>
    !hasVolumes && cells.get(state, cellId)?.status === 'lost';
  return routableIn(slot).findLast((copy) => copy !== slot.suspect && !isLost(copy))?.sinceNs;
}

function healthOf(state: State, lrp: ServiceLrp, forNs = 0n, nowNs = 0n): Health {
  const { routable } = state.process(lrp.processGuid).tally;
  if (forNs === 0n && lrp.count > MAX_SCANNED) return { proven: Math.min(routable, lrp.count) };
  let [proven, nextAtNs]: [number, bigint | undefined] = [0, undefined];
  for (const index of indicesOf(lrp)) {
    const sinceNs = servedSinceNs(state, lrp, index);
    if (sinceNs === undefined) continue;
    if (forNs === 0n || hasWaited(sinceNs, forNs, nowNs)) proven++;
    else if (nextAtNs === undefined || sinceNs + forNs < nextAtNs) nextAtNs = sinceNs + forNs;
  }
  return { proven, nextAtNs };
}

/** When the first instance of an update will have been healthy for its `watch`, unless one has been or none is yet. */
function watchEndNs(state: State, goal: ServiceLrp, { rollout }: Service, nowNs: bigint): bigint | undefined {
  const watchNs = BigInt(rollout?.watchMs ?? DEFAULT_WATCH_MS) * MILLISECOND_NS;
  let firstNs: bigint | undefined;
  for (const index of indicesOf(goal)) {
    const sinceNs = servedSinceNs(state, goal, index);
    if (sinceNs === undefined) continue;
    if (hasWaited(sinceNs, watchNs, nowNs)) return undefined;
    if (firstNs === undefined || sinceNs < firstNs) firstNs = sinceNs;
  }
  return firstNs === undefined ? undefined : firstNs + watchNs;
}

/** How many canaries an LRP is held to for now. A service with nothing to replace has none. */
export function canariesOf(goal: ServiceLrp, others: readonly ServiceLrp[], { rollout }: Service): number {
  const canaries = Math.min(rollout?.canaries ?? 0, goal.instances);
  const applies =
    goal.role === 'incoming' && !goal.hasVolumes && others.some((lrp) => lrp.count > 0 && !lrp.hasVolumes);
  return applies && goal.count <= canaries ? canaries : 0;
}

/** A canary must outlast the time in which failing checks would end it. */
function trialNs({ spec: { health } }: Service): bigint {
  const { intervalMs = HEALTH_DEFAULTS.intervalMs, failures = HEALTH_DEFAULTS.failures } = health ?? {};
  const ns = BigInt(intervalMs * failures) * MILLISECOND_NS;
  return ns > PROBATION_NS ? ns : PROBATION_NS;
}

/**
 * Removes instances from the end of `order`, since an LRP shrinks only there. At most `spare` of them may be serving.
 * Below zero the service is short, and also keeps those on lost cells: they may still serve, and their cells may return.
 */
function shrunk(state: State, lrp: ServiceLrp, spare: number, order: StopOrder): { count: number; served: number } {
  const indices = lrp.cells && lrp.count > 0 ? order(lrp) : undefined;
  let [count, served] = [lrp.count, 0];
  for (; count > 0; count--) {
    const index = indices?.[count - 1] ?? count - 1;
    if (spare < 0 && routableIn(state.slot(lrp.processGuid, index)).length > 0) break;
    if (servedSinceNs(state, lrp, index) === undefined) continue;
    if (served >= spare) break;
    served++;
  }
  return { count, served };
}

export interface Roll extends Health {
  /** How many instances each LRP is to have now. */
  readonly counts: ReadonlyMap<ServiceLrp, number>;
  /** All that the service wants are proven, and nothing else serves it. */
  readonly isDone: boolean;
}

/** For a service that may not roll yet. Only what no revision wants any more, and serves nothing, goes. */
export function standStill(state: State, lrps: readonly ServiceLrp[], order: StopOrder): Map<ServiceLrp, number> {
  const isAlone = lrps.every(({ role, count }) => role === 'serving' || count === 0);
  const countOf = (lrp: ServiceLrp): number => {
    if (lrp.role === 'outgoing') return shrunk(state, lrp, -1, order).count;
    return lrp.role === 'serving' && isAlone ? lrp.instances : Math.min(lrp.count, lrp.instances);
  };
  return new Map(lrps.map((lrp) => [lrp, countOf(lrp)]));
}

/** `others` are the service's other LRPs. */
export function roll(
  state: State,
  goal: ServiceLrp,
  others: readonly ServiceLrp[],
  service: Service,
  { nowNs, order }: { nowNs: bigint; order: StopOrder },
): Roll {
  const wanted = goal.instances;
  const canaries = canariesOf(goal, others, service);
  // With nothing to replace, no instance needs a look until all of them run.
  const isFilling =
    others.length === 0 && state.process(goal.processGuid).tally.routable < goal.count && goal.count > MAX_SCANNED;
  const probationNs = goal.role === 'incoming' && !isChecked(service.spec) && !isFilling ? PROBATION_NS : 0n;
  const isUpdate = goal.role === 'incoming' && others.some(({ role, count }) => role === 'serving' || count > 0);
  const watchedAtNs = isUpdate ? watchEndNs(state, goal, service, nowNs) : undefined;
  const health =
    watchedAtNs === undefined
      ? healthOf(state, goal, canaries > 0 ? trialNs(service) : probationNs, nowNs)
      : { proven: 0, nextAtNs: watchedAtNs };
  if (health.proven < canaries) return { ...health, counts: new Map([[goal, canaries]]), isDone: false };

  const all = [goal, ...others];
  const isExclusive = all.some(({ hasVolumes }) => hasVolumes);
  // An update that had no room for a surge has none for its undoing either.
  const surge = goal.role === 'serving' ? Math.min(...all.map((lrp) => lrp.surge)) : goal.surge;
  const minimum = isExclusive ? 0 : surge === 0 ? wanted - 1 : wanted;
  let serving = others.reduce((sum, lrp) => sum + healthOf(state, lrp).proven, 0);
  const counts = new Map<ServiceLrp, number>();
  // The live revision goes last, and stays whole until a new instance has proven itself.
  for (const lrp of others.toSorted((a, b) => Number(a.role === 'serving') - Number(b.role === 'serving'))) {
    if (lrp.role === 'serving' && health.proven === 0 && minimum === wanted && wanted > 0) continue;
    const { count, served } = shrunk(state, lrp, serving + Math.min(health.proven, wanted) - minimum, order);
    counts.set(lrp, count);
    serving -= served;
  }

  const stopping = others.reduce(
    (sum, lrp) => sum + Math.max(0, state.process(lrp.processGuid).slots.size - (counts.get(lrp) ?? lrp.count)),
    0,
  );
  const room = surge > 0 ? Math.max(surge, wanted + surge - serving) : wanted - serving - stopping;
  const isBarred = isExclusive && others.some(({ processGuid }) => state.processes.has(processGuid));
  counts.set(goal, Math.min(wanted, Math.max(goal.count, isBarred ? 0 : room)));
  return { ...health, counts, isDone: health.proven >= wanted && others.every(({ count }) => count === 0) };
}
