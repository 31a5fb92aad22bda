import { create } from '../../model/messages.js';
import { type DesiredLRP, MetricTagValue_DynamicValue } from '../../model/schemas.js';
import type { Holder, Running, SlotKey } from './transitions.js';

function internalHostnames(lrp: Pick<DesiredLRP, 'routes'>): string[] {
  const value = lrp.routes?.routes['internal-router'];
  const routes: unknown = value && JSON.parse(Buffer.from(value).toString());
  if (!Array.isArray(routes)) return [];
  const hostnames = (routes as ({ hostname?: unknown } | null)[]).map((route) => route?.hostname);
  return hostnames.filter((hostname) => typeof hostname === 'string');
}

/** The part of a running instance's record that follows from its desired LRP. Diego's cells work this out themselves. */
export function inheritedFrom(
  lrp: Pick<DesiredLRP, 'routes' | 'metricTags'> | undefined,
  { index, instanceGuid }: Pick<SlotKey & Holder, 'index' | 'instanceGuid'>,
): Pick<Running, 'internalRoutes' | 'metricTags'> {
  if (!lrp) return { internalRoutes: [], metricTags: {} };
  const tags = Object.entries(lrp.metricTags).map(([name, tag]): [string, string] => {
    if (tag.dynamic === MetricTagValue_DynamicValue.INDEX) return [name, String(index)];
    return [name, tag.dynamic === MetricTagValue_DynamicValue.INSTANCE_GUID ? instanceGuid : tag.static];
  });
  return {
    internalRoutes: internalHostnames(lrp).map((hostname) => create('ActualLRPInternalRoute', { hostname })),
    metricTags: Object.fromEntries(tags),
  };
}
