// The machine's main table of IPv4 routes, on Linux.
import { readFileSync } from 'node:fs';

export interface KernelRoute {
  readonly link: string;
  /** Such as `10.0.0.0`. */
  readonly destination: string;
  readonly bits: number;
}

const ROW = /^(\S+)\t([0-9A-F]{8})(?:\t\S+){5}\t([0-9A-F]{8})\t/gm;

export function kernelRoutes(): KernelRoute[] {
  return [...readFileSync('/proc/net/route', 'utf8').matchAll(ROW)].map(([, link, destination, mask]) => ({
    link: link!,
    destination: Buffer.from(destination!, 'hex').reverse().join('.'),
    bits: Math.clz32(~Buffer.from(mask!, 'hex').readUInt32LE()),
  }));
}
