// The text of a cell's nftables table.
import type { InstanceNetwork } from '../../../../api/link.js';
import { LINK_LOCAL, NETWORK_CHAINS, type NetworkRules } from '../../../network/rules.js';

/** How one container is joined to the machine. */
export interface Attachment {
  /** Of its interface and its chain. */
  name: string;
  address: string;
  /** The machine's end of its link. */
  gateway: string;
  ports: InstanceNetwork['ports'];
  egress: string[];
  /** Ports of its own loopback that lead to the machine's. */
  relayedPorts: number[];
  /** Empty for work of no app. Absent if the first release made it. */
  app?: string;
  /** Those of `egress` that name a link-local address. */
  linkLocal?: string[];
}

export interface Table {
  name: string;
  /** Whether other machines may use the mapped ports. */
  isPublic: boolean;
  /** The machine's resolver, if that is on loopback. */
  localResolver: string | undefined;
}

const REFUSALS = 'meta l4proto tcp reject with tcp reset\nreject with icmpx admin-prohibited';

function elementsOf({
  name,
  address,
  gateway,
  ports,
  relayedPorts,
}: Attachment): [set: string, key: string, value?: string][] {
  return [
    ['links', `"${name}"`, `jump ${name}`],
    ['addresses', address],
    ['selves', `${address} . ${address}`],
    ['gateways', `${address} . ${gateway}`],
    ...ports.map(({ hostPort, containerPort }): [string, string, string] => [
      'ports',
      `${hostPort}`,
      `${address} . ${containerPort}`,
    ]),
    ...relayedPorts.map((port): [string, string] => ['relays', `${address} . ${gateway} . ${port}`]),
  ];
}

const chainOf = (app = ''): string => `app_${app}`;

/** Replaces the rules of the private network. `gone` are the apps that had a chain, and have no container now. */
export function networkPart({ name }: Table, rules: NetworkRules, gone: readonly string[] = []): string {
  const table = `inet ${name}`;
  const chains = [
    ...NETWORK_CHAINS.map((chain) => [chain, rules.chains[chain] ?? []] as const),
    ...[...rules.apps].map(([app, statements]) => [chainOf(app), statements] as const),
  ];
  return [
    `flush set ${table} machines`,
    ...(rules.machines.length > 0 ? [`add element ${table} machines { ${rules.machines.join(', ')} }`] : []),
    ...gone.flatMap((app) => [`flush chain ${table} ${chainOf(app)}`, `delete chain ${table} ${chainOf(app)}`]),
    ...chains.flatMap(([chain, statements]) => [
      `add chain ${table} ${chain}`,
      `flush chain ${table} ${chain}`,
      ...statements.map((statement) => `add rule ${table} ${chain} ${statement}`),
    ]),
    '',
  ].join('\n');
}

export function addition({ name: table }: Table, attachment: Attachment): string {
  const { name, address, egress, app, linkLocal = [] } = attachment;
  const statements = [
    'meta nfproto != ipv4 drop',
    `ip saddr != ${address} drop`,
    'ct state established,related accept',
    'ct state invalid drop',
    'ip daddr 127.0.0.0/8 drop',
    `jump ${chainOf(app)}`,
    ...linkLocal,
    `ip daddr ${LINK_LOCAL} jump link_local`,
    'ip saddr . ip daddr . tcp dport @relays accept',
    ...egress,
    'goto refuse',
  ];
  return [
    `add chain inet ${table} ${name}`,
    ...statements.map((statement) => `add rule inet ${table} ${name} ${statement}`),
    ...elementsOf(attachment).map(
      ([set, key, value]) => `add element inet ${table} ${set} { ${key}${value ? ` : ${value}` : ''} }`,
    ),
    '',
  ].join('\n');
}

export function removal({ name: table }: Table, attachment: Attachment): string {
  const elements = elementsOf(attachment).map(([set, key]) => `delete element inet ${table} ${set} { ${key} }\n`);
  return `${elements.join('')}delete chain inet ${table} ${attachment.name}\n`;
}

export function noTable({ name }: Table): string {
  return `add table inet ${name}\ndelete table inet ${name}\n`;
}

/** Replaces the table in one step. */
export function wholeTable(table: Table, attachments: readonly Attachment[], rules: NetworkRules): string {
  const { name, isPublic, localResolver } = table;
  const toContainer = 'dnat ip to tcp dport map @ports';
  const relayed = 'ip saddr . ip daddr . tcp dport @relays';
  const dns = `ip saddr . ip daddr @gateways meta l4proto { tcp, udp } th dport 53 dnat ip to ${localResolver}`;
  // Egress is judged before any address is translated, and whether a packet is for this machine or another.
  return `${noTable(table)}table inet ${name} {
    map links { type ifname : verdict; }
    map ports { type inet_service : ipv4_addr . inet_service; }
    set addresses { type ipv4_addr; }
    set machines { type ipv4_addr; }
    set selves { type ipv4_addr . ipv4_addr; }
    set gateways { type ipv4_addr . ipv4_addr; }
    set relays { type ipv4_addr . ipv4_addr . inet_service; }
    ${NETWORK_CHAINS.map((chain) => `chain ${chain} {\n}`).join('\n')}
    chain refuse {
      ${REFUSALS}
    }
    chain egress {
      type filter hook prerouting priority -150;
      iifname vmap @links
      ct state new jump strangers
    }
    chain arriving {
      type nat hook prerouting priority -100;
      ip saddr @addresses jump balance
      ip saddr @addresses jump references
      ${relayed} ${toContainer}
      ${relayed} dnat ip to 127.0.0.1
      ${localResolver ? dns : ''}
      ${isPublic ? `ip daddr != 127.0.0.0/8 fib daddr type local ${toContainer}` : ''}
    }
    chain translated {
      type filter hook prerouting priority -90;
      ct state new ip saddr @addresses jump unserved
    }
    chain passing {
      type filter hook forward priority -150;
      jump fenced
      tcp flags & (syn | rst) == syn jump clamp
    }
    chain sent {
      type filter hook output priority 0;
      jump fenced
    }
    chain own {
      type nat hook output priority -100;
      jump references
      ${isPublic ? 'meta nfproto ipv4 fib daddr type local' : 'ip daddr 127.0.0.0/8'} ${toContainer}
    }
    chain leaving {
      type nat hook postrouting priority 100;
      ip saddr . ip daddr @selves masquerade
      jump unmasked
      ip saddr @addresses ip daddr != @addresses masquerade
      ip saddr @addresses ct status dnat masquerade
      ip saddr 127.0.0.0/8 ip daddr @addresses masquerade
    }
  }\n${networkPart(table, rules)}${attachments.map((attachment) => addition(table, attachment)).join('')}`;
}

/** For the container's own network namespace. */
export function relayTable({ gateway, relayedPorts }: Attachment): string {
  return `table ip skep {
    chain own {
      type nat hook output priority -100;
      ip daddr 127.0.0.1 tcp dport { ${relayedPorts.join(', ')} } dnat to ${gateway}
    }
    chain leaving {
      type nat hook postrouting priority 100;
      oifname eth0 ip saddr 127.0.0.0/8 masquerade
    }
  }`;
}

/** For the container's own network namespace, where no reload of the machine's firewall can flush it. */
export function fenceTable({ egress }: Attachment, services: string | undefined): string {
  return `table inet skep_fence {
    chain own {
      type filter hook output priority -150;
      oifname lo accept
      ct state established,related accept
      ${services ? `ip daddr ${services} accept` : ''}
      ${egress.filter((statement) => statement.endsWith(' accept')).join('\n')}
      ${REFUSALS}
    }
  }`;
}
