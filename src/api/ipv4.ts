import * as z from 'zod';

export interface AddressRange {
  first: number;
  last: number;
}

export function formatIp(address: number): string {
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join('.');
}

/** NaN for anything but an IPv4 address. */
export function parseIp(text: string): number {
  return z.regexes.ipv4.test(text) ? text.split('.').reduce((sum, part) => sum * 256 + Number(part), 0) : NaN;
}

/** An address, a CIDR block or `a-b`. */
export function parseRange(text: string): AddressRange | undefined {
  const [, start = '', bits = '32', end] = /^([\d.]+)(?:\/(\d\d?)|\s*-\s*([\d.]+))?$/.exec(text.trim()) ?? [];
  const size = 2 ** (32 - Number(bits));
  const first = parseIp(start) - (parseIp(start) % size);
  const last = end === undefined ? first + size - 1 : parseIp(end);
  return size >= 1 && first <= last ? { first, last } : undefined;
}

export function holds({ first, last }: AddressRange, address: string): boolean {
  const number = parseIp(address);
  return first <= number && number <= last;
}

export function overlaps(a: AddressRange, b: AddressRange): boolean {
  return a.first <= b.last && b.first <= a.last;
}

/** For a range that is a whole block. */
export function formatBlock({ first, last }: AddressRange): string {
  return `${formatIp(first)}/${32 - Math.log2(last - first + 1)}`;
}
