import { isIPv4 } from 'node:net';

export interface AddressRange {
  first: number;
  last: number;
}

export function formatIp(address: number): string {
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join('.');
}

function parseIp(text: string): number {
  return isIPv4(text) ? text.split('.').reduce((sum, part) => sum * 256 + Number(part), 0) : NaN;
}

/** An address, a CIDR block or `a-b`. */
export function parseRange(text: string): AddressRange | undefined {
  const [, start = '', bits = '32', end] = /^([\d.]+)(?:\/(\d\d?)|\s*-\s*([\d.]+))?$/.exec(text.trim()) ?? [];
  const size = 2 ** (32 - Number(bits));
  const first = parseIp(start) - (parseIp(start) % size);
  const last = end === undefined ? first + size - 1 : parseIp(end);
  return size >= 1 && first <= last ? { first, last } : undefined;
}
