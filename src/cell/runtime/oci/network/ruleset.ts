// The text of a cell's nftables table.
import type { InstanceNetwork } from '../../../../api/link.js';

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
}

export interface Table {
  name: string;
  /** Whether other machines may use the mapped ports. */
  isPublic: boolean;
  /** The machine's resolver, if that is on loopback. */
  localResolver: string | undefined;
}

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
    ['gateways', `${address} . ${gateway}`],
    ...ports.map(({ hostPort, containerPort }): [string, string, string] => [
      'ports',
      `${hostPort}`,
      `${address} . ${containerPort}`,
    ]),
    ...relayedPorts.map((port): [string, string] => ['relays', `${address} . ${gateway} . ${port}`]),
  ];
}

export function addition({ name: table }: Table, attachment: Attachment): string {
  const { name, address, egress } = attachment;
  const statements = [
    'meta nfproto != ipv4 drop',
    `ip saddr != ${address} drop`,
    'ct state established,related accept',
    'ct state invalid drop',
    'ip daddr 127.0.0.0/8 drop',
    'ip saddr . ip daddr . tcp dport @relays accept',
    ...egress,
    'meta l4proto tcp reject with tcp reset',
    'reject with icmpx admin-prohibited',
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

/** Replaces the table in one step. Without containers there is none. */
export function wholeTable(table: Table, attachments: readonly Attachment[]): string {
  const { name, isPublic, localResolver } = table;
  const cleared = `add table inet ${name}\ndelete table inet ${name}\n`;
  if (attachments.length === 0) return cleared;
  const toContainer = 'dnat ip to tcp dport map @ports';
  const relayed = 'ip saddr . ip daddr . tcp dport @relays';
  const dns = `ip saddr . ip daddr @gateways meta l4proto { tcp, udp } th dport 53 dnat ip to ${localResolver}`;
  // Egress is judged before any address is translated, and whether a packet is for this machine or another.
  return `${cleared}table inet ${name} {
    map links { type ifname : verdict; }
    map ports { type inet_service : ipv4_addr . inet_service; }
    set addresses { type ipv4_addr; }
    set gateways { type ipv4_addr . ipv4_addr; }
    set relays { type ipv4_addr . ipv4_addr . inet_service; }
    chain egress {
      type filter hook prerouting priority -150;
      iifname vmap @links
    }
    chain arriving {
      type nat hook prerouting priority -100;
      ${relayed} ${toContainer}
      ${relayed} dnat ip to 127.0.0.1
      ${localResolver ? dns : ''}
      ${isPublic ? `ip daddr != 127.0.0.0/8 fib daddr type local ${toContainer}` : ''}
    }
    chain own {
      type nat hook output priority -100;
      ${isPublic ? 'meta nfproto ipv4 fib daddr type local' : 'ip daddr 127.0.0.0/8'} ${toContainer}
    }
    chain leaving {
      type nat hook postrouting priority 100;
      ip saddr @addresses ip daddr != @addresses masquerade
      ip saddr @addresses ct status dnat masquerade
      ip saddr 127.0.0.0/8 ip daddr @addresses masquerade
    }
  }\n${attachments.map((attachment) => addition(table, attachment)).join('')}`;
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
