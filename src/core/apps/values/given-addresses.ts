// The hosts of other services that an LRP's instances were started with. A host is filled in when an instance is
// ordered, so it goes out of date when that service's volumes or the cluster's first router move to another machine.
import * as z from 'zod';
import { ADDRESS_CHANGE } from '../../../api/apps/status.js';
import { referencesIn } from '../../../manifest/late-values.js';
import { same, type Spec } from '../../../manifest/manifest.js';
import { routersAt } from '../../routing/routers.js';
import type { State } from '../../state/state.js';
import { Table } from '../../state/table.js';
import { ownerOf } from '../process-guids.js';
import { type App, goalOf, type ServiceLrp, serviceOf, valuesOf } from '../records.js';
import { ROUTER } from './addresses.js';
import { resolveValue } from './values.js';

/** Of one service's hosts. Any that is not the present one is enough to replace the instances. */
const KEPT_HOSTS = 4;

const givenAddress = z.object({
  /** By service. Empty text stands for a host that was unknown at the time. There is none until an instance is ordered. */
  hosts: z.array(z.tuple([z.string(), z.array(z.string())])),
  /** The services that are elsewhere by now. */
  moves: z.array(z.object({ service: z.string(), from: z.string(), to: z.string() })),
  /** A deploy has been begun for these moves, so a failure is not repeated. */
  rolled: z.literal(true).optional(),
});
export type GivenAddresses = z.infer<typeof givenAddress>;

/** By process guid, for the LRPs that refer to a host and that a service has or is heading for. */
export const givenAddresses = new Table<GivenAddresses>('app-address', givenAddress);
export const givenAddressesOf = givenAddresses.index((_, processGuid) => ownerOf(processGuid)?.app);

const referred = new WeakMap<Spec, string[]>();

function servicesNamedIn(spec: Spec): string[] {
  if (!referred.has(spec)) {
    referred.set(
      spec,
      referencesIn(spec).flatMap((reference) => /^services\.([^.]+)\.host$/.exec(reference)?.[1] ?? []),
    );
  }
  return referred.get(spec)!;
}

export function hasOldAddress(state: State, { processGuid }: ServiceLrp): boolean {
  return (givenAddresses.get(state, processGuid)?.moves.length ?? 0) > 0;
}

/** The cause of a deploy that replaces this app's instances with old addresses, if it has any. */
export function movesIn(state: State, app: App): string | undefined {
  const goals = app.lrps.filter((lrp) => goalOf(app.lrps, lrp.service) === lrp);
  const moves = goals.flatMap(({ processGuid }) => givenAddresses.get(state, processGuid)?.moves ?? []);
  const services = [...new Set(moves.map(({ service }) => service))];
  return services.length > 0 ? `${ADDRESS_CHANGE}${services.join(', ')} changed` : undefined;
}

/** What the LRP's record should be now. */
export function addressesGivenTo(state: State, app: App, lrp: ServiceLrp): GivenAddresses | undefined {
  // An instance with volumes always runs at its own service's host.
  const isOther = (service: string): boolean => service !== lrp.service || !lrp.hasVolumes;
  const services = lrp.role === 'outgoing' ? [] : servicesNamedIn(serviceOf(state, app, lrp).spec).filter(isOther);
  if (services.length === 0) return undefined;
  const { CLAIMED, RUNNING } = state.process(lrp.processGuid).tally;
  if (CLAIMED + RUNNING === 0) return { hosts: [], moves: [] };
  const known = givenAddresses.get(state, lrp.processGuid);
  const values = valuesOf(state, app, lrp.revision);
  const [hosts, moves]: [GivenAddresses['hosts'], GivenAddresses['moves']] = [[], []];
  for (const service of services) {
    const reference = `services.${service}.host`;
    const to = resolveValue(state, reference, values) ?? '';
    const earlier = known?.hosts.find(([name]) => name === service)?.[1] ?? [to];
    const given = CLAIMED > 0 && !earlier.includes(to) ? [...earlier, to].slice(-KEPT_HOSTS) : earlier;
    hosts.push([service, given]);
    const isRouted = values[reference] === ROUTER;
    const from = given.find((host) => host !== to && !(isRouted && routersAt(state, host).length > 0));
    const isKnown = isRouted ? routersAt(state, to).length > 0 : to !== '';
    if (isKnown && from !== undefined) moves.push({ service, from, to });
  }
  return { hosts, moves, rolled: same(moves, known?.moves) ? known?.rolled : undefined };
}
