// How the private network's range is shared out. Records hold positions in it, so they outlast a change of range.
import { type AddressRange, formatIp, overlaps, parseRange } from '../ipv4.js';

export const DEFAULT_RANGE = '10.216.0.0/13';
/** For containers outside the range. It is the same on every cell. */
export const DEFAULT_CONTAINER_SUBNET = '10.213.0.0/16';
/** UDP. It has the number of the server's TCP port, so that a firewall's rules are easy to remember. */
export const DEFAULT_NETWORK_PORT = 8889;
const BLOCK_SIZE = 256;
const SERVICES_SHARE = 16;

export interface Layout {
  readonly whole: AddressRange;
  /** The first sixteenth. */
  readonly services: AddressRange;
  /** How many cells the rest has room for. */
  readonly blocks: number;
}

export function layoutOf(range: string): Layout {
  const whole = parseRange(range)!;
  const size = whole.last - whole.first + 1;
  const services = { first: whole.first, last: whole.first + size / SERVICES_SHARE - 1 };
  return { whole, services, blocks: (whole.last - services.last) / BLOCK_SIZE };
}

/** A cell's block. Its second address, the gateway, is the machine's own. */
export function blockAt({ services }: Layout, position: number): AddressRange {
  const first = services.last + 1 + position * BLOCK_SIZE;
  return { first, last: first + BLOCK_SIZE - 1 };
}

export function gatewayOf({ first }: AddressRange): string {
  return formatIp(first + 1);
}

export function serviceAddressAt({ services }: Layout, position: number): string {
  return formatIp(services.first + position);
}

/** The first of these networks that has an address in common with the range. */
export function overlapWith(range: string, networks: readonly string[]): string | undefined {
  const whole = parseRange(range)!;
  return networks.find((network) => overlaps(whole, parseRange(network)!));
}

/** How the names of a cluster's WireGuard interfaces begin. A router knows its own cluster's routes by it. */
export function linkPrefixOf(networkId: string): string {
  return `skepw${networkId}`;
}
