// Egress rules as nftables statements. Only numbers that were parsed here get into them.
import type { Message } from '../../../../model/messages.js';
import { Refusal } from '../../runtime.js';
import { type AddressRange, formatIp, parseRange } from '../../../../api/ipv4.js';

type Rule = Message<'SecurityGroupRule'>;

const LOCALHOST = 0x7f00_0001;
const MAX_RELAYED_PORTS = 256;

function span(first: string | number, last: string | number): string {
  return first === last ? `${first}` : `${first}-${last}`;
}

/** A container has no IPv6 address, so such destinations are left out. */
function destinationsOf({ destinations }: Rule): AddressRange[] {
  const texts = destinations.flatMap((list) => list.split(',')).filter((text) => !text.includes(':'));
  return texts.map((text) => {
    const range = parseRange(text);
    if (!range) throw new Refusal(`the egress destination ${text} is not an address, a CIDR block or a range`);
    return range;
  });
}

function portsOf({ ports, portRange }: Rule): AddressRange[] {
  const ranges = ports.map((port) => ({ first: port, last: port }));
  return portRange ? [...ranges, { first: portRange.start, last: portRange.end }] : ranges;
}

/** A packet is of the rule's kind if it fits any of these. */
function kindsOf(rule: Rule): string[] {
  const { protocol, icmpInfo: { type = -1, code = -1 } = {} } = rule;
  if (protocol === 'all') return [''];
  if (protocol === 'icmpv6') return [];
  if (protocol === 'icmp') {
    return [`ip protocol icmp${type < 0 ? '' : ` icmp type ${type}`}${code < 0 ? '' : ` icmp code ${code}`}`];
  }
  if (protocol !== 'tcp' && protocol !== 'udp')
    throw new Refusal(`an egress rule has the unknown protocol ${protocol}`);
  return portsOf(rule).map(({ first, last }) => `${protocol} dport ${span(first, last)}`);
}

function matchesOf(rule: Rule): string[] {
  const places = destinationsOf(rule).map(({ first, last }) => span(formatIp(first), formatIp(last)));
  return places.length === 0 ? [] : kindsOf(rule).map((kind) => `ip daddr { ${places.join(', ')} } ${kind}`);
}

/** Logging comes first, since rules count in any order. */
export function egressStatements(rules: readonly Rule[], name: string): string[] {
  const logged = rules.filter(({ log }) => log).flatMap(matchesOf);
  return [
    ...logged.map((match) => `${match} limit rate 10/second log prefix "${name} "`),
    ...rules.flatMap(matchesOf).map((match) => `${match} accept`),
  ];
}

/** Only the destinations that lie within this block. A wider one covers it, but does not name it. */
export function rulesWithin(rules: readonly Rule[], block: string): Rule[] {
  const within = parseRange(block)!;
  const isWithin = ({ first, last }: AddressRange): boolean => within.first <= first && last <= within.last;
  return rules.map((rule) => ({
    ...rule,
    destinations: destinationsOf(rule)
      .filter(isWithin)
      .map(({ first, last }) => span(formatIp(first), formatIp(last))),
  }));
}

/** The single TCP ports that rules name at exactly 127.0.0.1, which is where services are on a cell of that address. */
export function loopbackPortsOf(rules: readonly Rule[]): number[] {
  const ports = rules
    .filter((rule) => rule.protocol === 'tcp')
    .filter((rule) => destinationsOf(rule).some(({ first, last }) => first === LOCALHOST && last === LOCALHOST))
    .flatMap(portsOf)
    .filter(({ first, last }) => first === last);
  return [...new Set(ports.map(({ first }) => first))].slice(0, MAX_RELAYED_PORTS);
}
