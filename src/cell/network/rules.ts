// The chains of a cell's nftables table that follow the private network. They are written whole at each change.
import { isIPv4 } from 'node:net';
import { type AddressRange, formatBlock, formatIp } from '../../api/ipv4.js';
import { serviceAddressAt } from '../../api/network/layout.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import type { Target, View } from './view.js';

export const LINK_LOCAL = '169.254.0.0/16';
/** Assumed for a cell that reports no host ports: those above the kernel's default ephemeral range. */
const USUAL_HOST_PORTS = [[61_000, 65_535]] as const;
const REFUSE = 'goto refuse';

export const NETWORK_CHAINS = [
  'strangers',
  'balance',
  'references',
  'unserved',
  'unmasked',
  'clamp',
  'apart',
  'link_local',
  'fenced',
] as const;

export interface NetworkRules {
  readonly chains: Partial<Record<(typeof NETWORK_CHAINS)[number], string[]>>;
  /** By app: what its containers meet before their egress rules. */
  readonly apps: ReadonlyMap<string, string[]>;
  readonly machines: readonly string[];
}

const setOf = (elements: Iterable<string | number>): string => `{ ${[...new Set(elements)].join(', ')} }`;
const spans = (ranges: readonly (readonly [number, number])[]): string => setOf(ranges.map((range) => range.join('-')));

/** No rule if there are no elements. */
function forAny(elements: readonly (string | number)[], rule: (set: string) => string): string[] {
  return elements.length > 0 ? [rule(setOf(elements))] : [];
}

/** Each choice is an address, or an address and a port. */
function toOneOf(choices: readonly string[][]): string {
  if (choices.length === 1) return `dnat ip to ${choices[0]!.join(':')}`;
  const map = setOf(choices.map((choice, at) => `${at} : ${choice.join(' . ')}`));
  return `dnat ip ${choices[0]!.length > 1 ? 'addr . port ' : ''}to numgen random mod ${choices.length} map ${map}`;
}

function waysTo(targets: readonly Target[], port: number | 'first'): string[][] {
  return targets.flatMap(({ address, ports }) =>
    (port === 'first' ? ports.slice(0, 1) : ports.filter(([declared]) => declared === port)).map(([, to]) => [
      address,
      String(to),
    ]),
  );
}

function balancing(address: string, targets: readonly Target[]): string[] {
  const direct = targets.filter(({ isDirect }) => isDirect).map((target) => [target.address]);
  const mapped = new Set(
    targets.flatMap(({ isDirect, ports }) => (isDirect ? [] : ports.map(([declared]) => declared))),
  );
  return [
    ...[...mapped].map((port) => `ip daddr ${address} tcp dport ${port} ${toOneOf(waysTo(targets, port))}`),
    ...(direct.length > 0 ? [`ip daddr ${address} ${toOneOf(direct)}`] : []),
  ];
}

/**
 * Sends calls to `services.NAME.host` and `.port` straight to an instance. If none is known to answer, a router gets
 * them.
 */
function references({ plan, self }: View, targets: ReadonlyMap<string, Target[]>): string[] {
  if (isLoopbackHost(self.address)) return [];
  return [...plan.services].flatMap(([key, { privatePorts }]) => {
    const ways = waysTo(
      targets.get(key)!.filter(({ isProven }) => isProven),
      'first',
    );
    return forAny(
      ways.length > 0 ? privatePorts : [],
      (ports) => `ip daddr @machines tcp dport ${ports} ${toOneOf(ways)}`,
    );
  });
}

/** Closes every machine's mapped and private ports. */
function apart({ plan, self }: View): string[] {
  const byPorts = new Map<string, string[]>();
  for (const { address, hostPorts } of plan.machines.values()) {
    const ports = spans(hostPorts?.length ? hostPorts : USUAL_HOST_PORTS);
    if (!isIPv4(address)) continue;
    if (!byPorts.has(ports)) byPorts.set(ports, []);
    byPorts.get(ports)!.push(address);
  }
  const privatePorts = [...plan.privatePorts.keys()];
  return [
    `fib daddr type local tcp dport ${spans(self.hostPorts)} ${REFUSE}`,
    ...forAny(privatePorts, (ports) => `fib daddr type local tcp dport ${ports} ${REFUSE}`),
    ...forAny(privatePorts, (ports) => `ip daddr @machines tcp dport ${ports} ${REFUSE}`),
    ...[...byPorts].map(([ports, addresses]) => `ip daddr ${setOf(addresses)} tcp dport ${ports} ${REFUSE}`),
  ];
}

/** Breaks open connections too. A machine may have taken over the address, and run the instance's successor on that port. */
function fences({ plan }: View): string[] {
  const healthy = [...plan.instances.values()];
  return [...plan.machines.values()].flatMap(({ address: host, fenced }) => {
    if (!fenced) return [];
    const taken = healthy.flatMap((one) => (one.host === host ? one.ports.map(([, port]) => port) : []));
    const ports = isIPv4(host) && !isLoopbackHost(host) ? fenced.ports.filter((port) => !taken.includes(port)) : [];
    const own = [fenced.address ?? ''].filter((one) => isIPv4(one) && !healthy.some(({ address }) => address === one));
    return [
      ...forAny(ports, (set) => `ip daddr ${host} tcp dport ${set} ${REFUSE}`),
      ...forAny(own, (set) => `ip daddr ${set} ${REFUSE}`),
    ];
  });
}

function rulesOfApp(view: View, app: string, subnet: AddressRange): string[] {
  const { layout, plan } = view;
  const callable = new Map(plan.callableBy(app));
  const addressesOf = (isOwn: boolean): string[] =>
    [...callable.values()].flatMap((one) =>
      layout && isOwn === (one.app === app) ? serviceAddressAt(layout, one.position) : [],
    );
  // `return` leaves it to the container's egress rules.
  const names = [
    ...forAny(addressesOf(true), (own) => `ip daddr ${own} accept`),
    ...forAny(addressesOf(false), (others) => `ip daddr ${others} return`),
    ...(layout ? [`ip daddr ${formatBlock(layout.services)} ${REFUSE}`] : []),
  ];
  if (!plan.settings?.isolate) return names;
  const instances = [...plan.instances.values()].filter(({ service }) => callable.has(service));
  const mapped = instances.flatMap(({ host, ports }) =>
    isIPv4(host) ? ports.map(([, port]) => `${host} . ${port}`) : [],
  );
  return [
    ...names,
    ...forAny(
      instances.flatMap(({ address }) => address ?? []),
      (addresses) => `ip daddr ${addresses} return`,
    ),
    ...(layout ? [`ip daddr ${formatBlock(layout.whole)} ${REFUSE}`] : []),
    `ip daddr ${formatIp(subnet.first + 2)}-${formatIp(subnet.last)} ${REFUSE}`,
    ...forAny(
      [...callable.values()].flatMap(({ privatePorts }) => privatePorts),
      (ports) => `tcp dport ${ports} return`,
    ),
    ...forAny(mapped, (pairs) => `ip daddr . tcp dport ${pairs} return`),
    'jump apart',
  ];
}

/** `subnet` has the containers that are not in the private network. */
export function networkRules(view: View, apps: Iterable<string>, subnet: AddressRange): NetworkRules {
  const { layout, block, plan, self } = view;
  const [targets, link] = [view.targets(), self.link()];
  const chains: NetworkRules['chains'] = { references: references(view, targets), fenced: fences(view) };
  if (layout) {
    const [whole, services] = [formatBlock(layout.whole), formatBlock(layout.services)];
    chains.strangers = [`ip daddr ${whole} iifname != "skep*" iifname != "lo" drop`];
    chains.balance = [...plan.services].flatMap(([key, { position }]) =>
      balancing(serviceAddressAt(layout, position), targets.get(key)!),
    );
    chains.unserved = [`ip daddr ${services} meta l4proto tcp reject with tcp reset`, `ip daddr ${services} reject`];
    // A peer takes only what comes from this cell's block.
    chains.unmasked = block && [
      `ip saddr ${formatBlock(block)} ip daddr ${whole} accept`,
      ...(link ? [`oifname "${link}" masquerade`] : []),
    ];
    chains.clamp = link
      ? ['iifname', 'oifname'].map((side) => `${side} "${link}" tcp option maxseg size set rt mtu`)
      : [];
  }
  if (plan.settings?.isolate) {
    chains.apart = apart(view);
    // Some clouds' name servers are there too.
    chains.link_local = [`meta l4proto { tcp, udp } th dport 53 return`, REFUSE];
  }
  return {
    chains,
    apps: new Map([...apps].map((app) => [app, rulesOfApp(view, app, subnet)])),
    machines: [...new Set([...plan.machines.values()].map(({ address }) => address))].filter(
      (one) => isIPv4(one) && !isLoopbackHost(one),
    ),
  };
}
