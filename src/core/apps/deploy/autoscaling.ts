// Which instances the server measures, and what their figures then do to a service.
import type { Autoscale } from '../../../manifest/manifest.js';
import { accept, type Context, type Decision, together } from '../../decision.js';
import { isHeld } from '../../hold/hold.js';
import { noting } from '../../notes.js';
import { routableIn } from '../../routing/table.js';
import type { InstanceRecord } from '../../state/records.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { hasWaited, msOf, SECOND_NS } from '../../time.js';
import { type App, apps, contentOf, goalOf, revisionIn, type ServiceLrp } from '../records.js';
import { judge, type Sample, type Trend } from '../scaling/autoscale.js';
import { saveApp } from './save.js';
import { scalingEvent } from './scale.js';

/** A figure is the mean of up to 11 s, and that of a start says nothing about the load. */
const WARM_UP_NS = 15n * SECOND_NS;
const MAX_MEASURED = 50;

/** By app, then by process guid. A server that takes over starts without them, and so waits before it scales down. */
const trends = new Table<Readonly<Record<string, Trend>>>('scaling-trend', 'volatile');

/** In cores, by instance guid. */
export type CpuFigures = ReadonlyMap<string, number>;

interface Scaled {
  readonly lrp: ServiceLrp;
  readonly bounds: Autoscale;
  /** What 100% is. */
  readonly cores: number;
  readonly warm: number;
  readonly serving: number;
  readonly measured: InstanceRecord[];
}

/** The services that may scale now. A deploy, or its undoing, holds them still. */
function scaledIn(state: State, app: App, nowNs: bigint): Scaled[] {
  if (app.deploy || isHeld(state)) return [];
  return contentOf(state, app, revisionIn(app, 'live')).services.flatMap(({ name, spec, autoscale: bounds }) => {
    const lrp = bounds && !app.scaledByHand?.includes(name) ? goalOf(app.lrps, name) : undefined;
    if (!lrp || app.lrps.some((other) => other.service === name && other !== lrp && other.count > 0)) return [];
    const serving = [...state.process(lrp.processGuid).slots.values()].flatMap(routableIn);
    const warm = serving.filter(({ sinceNs }) => hasWaited(sinceNs, WARM_UP_NS, nowNs));
    const measured = warm.filter((_, at) => at % Math.ceil(warm.length / MAX_MEASURED) === 0);
    const cores = (spec.cpuMillis ?? 1000) / 1000;
    return { lrp, bounds: bounds!, cores, warm: warm.length, serving: serving.length, measured };
  });
}

/** By app, for those that have anything to decide. */
export function instancesToMeasure(state: State, nowNs: bigint): Map<string, InstanceRecord[]> {
  const found = new Map([...trends.all(state).keys()].map((name) => [name, [] as InstanceRecord[]]));
  for (const app of apps.all(state).values()) {
    const measured = scaledIn(state, app, nowNs).flatMap((service) => service.measured);
    if (measured.length > 0) found.set(app.name, measured);
  }
  return found;
}

function sampleOf(
  { bounds, cores, warm, serving, measured }: Scaled,
  figures: CpuFigures,
  atMs: number,
): Sample | undefined {
  const known = measured.flatMap(({ instanceGuid }) => figures.get(instanceGuid) ?? []);
  if (known.length === 0) return undefined;
  const cpuPercent = (100 * known.reduce((sum, cpu) => sum + cpu, 0)) / known.length / cores;
  const [each, counted] = [cpuPercent / bounds.cpuPercent, (warm * known.length) / measured.length];
  const leastLoad = each * counted;
  return { atMs, cpuPercent, leastLoad, mostLoad: leastLoad + Math.max(each, 1) * (serving - counted) };
}

export function autoscale(
  state: State,
  { app: name, figures }: { app: string; figures: CpuFigures },
  context: Context,
): Decision {
  const app = apps.get(state, name);
  const verdicts = (app ? scaledIn(state, app, context.nowNs) : []).flatMap((service) => {
    const { lrp, bounds } = service;
    const before = trends.get(state, name)?.[lrp.processGuid];
    const sample = sampleOf(service, figures, msOf(context.nowNs));
    if (sample) return { lrp, ...judge(bounds, lrp.instances, before, sample) };
    return before ? { lrp, trend: before } : [];
  });
  const next = Object.fromEntries(verdicts.map(({ lrp, trend }) => [lrp.processGuid, trend]));
  const remembered = accept([trends.put(state, name, verdicts.length > 0 ? next : undefined)]);
  const changes = new Map(verdicts.flatMap(({ lrp, change }) => (change ? [[lrp, change] as const] : [])));
  if (changes.size === 0) return remembered;
  const lrps = app!.lrps.map((lrp) => (changes.has(lrp) ? { ...lrp, instances: changes.get(lrp)!.instances } : lrp));
  const events = [...changes].map(([lrp, { instances, reason }]) =>
    noting({ ...scalingEvent(name, lrp.service, lrp.instances, instances), cause: reason }, accept()),
  );
  return together([remembered, ...events, saveApp(state, { ...app!, lrps }, context)]);
}
