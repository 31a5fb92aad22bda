// Whether this machine can run containers. It only looks, and changes nothing.
import { closeSync, openSync, readSync, realpathSync } from 'node:fs';
import { peek } from '../../../platform/files.js';
import { findProgram, findSystemProgram } from '../../programs.js';

/** From each program to the Debian package that has it. */
const PACKAGES = {
  runc: 'runc',
  busybox: 'busybox-static',
  nft: 'nftables',
  ip: 'iproute2',
  'mkfs.ext4': 'e2fsprogs',
  nsenter: 'util-linux',
  unshare: 'util-linux',
  mount: 'mount',
  tar: 'tar',
};
export type Tools = Record<keyof typeof PACKAGES, string>;
const NAMES = Object.keys(PACKAGES) as (keyof Tools)[];

const [CAP_NET_ADMIN, CAP_SYS_ADMIN] = [12n, 21n];
const PT_INTERP = 3;

export function capabilityMask(set: 'CapEff' | 'CapBnd'): bigint {
  return BigInt(`0x${new RegExp(`^${set}:\\s*(\\w+)`, 'm').exec(peek('/proc/self/status'))?.[1] ?? 0}`);
}

/** It runs inside containers, where no library of the machine's is. Only 64-bit little-endian files are looked into. */
function isStatic(program: string): boolean {
  const [file, head] = [openSync(program, 'r'), Buffer.alloc(4096)];
  readSync(file, head);
  closeSync(file);
  if (head.toString('latin1', 0, 6) !== '\x7fELF\x02\x01') return true;
  const [first, size, count] = [head.readUInt32LE(32), head.readUInt16LE(54), head.readUInt16LE(56)];
  const offsets = Array.from({ length: count }, (_, index) => first + index * size);
  return !offsets.some((offset) => offset + 4 <= head.length && head.readUInt32LE(offset) === PT_INTERP);
}

function locate(program: string): string | undefined {
  return program.includes('/') ? findProgram(program, '.', process.cwd()) : findSystemProgram(program);
}

/** `missing` names the packages of those that were not found, or only in a form that will not do. */
export function lookForTools(chosen: Partial<Tools>): { tools: Partial<Tools>; missing: string[] } {
  const tools: Partial<Tools> = {};
  const missing = new Set<string>();
  for (const name of NAMES) {
    const found = locate(chosen[name] ?? name);
    if (found && (name !== 'busybox' || isStatic(found)))
      tools[name] = name === 'busybox' ? realpathSync(found) : found;
    else missing.add(PACKAGES[name]);
  }
  return { tools, missing: [...missing] };
}

/** The programs that containers need, or else why there can be none. The server chooses its advice by these words. */
export function findTools(chosen: Partial<Tools>): Tools | string {
  if (process.getuid!() !== 0) return 'it does not run as root';
  const needed = (1n << CAP_NET_ADMIN) | (1n << CAP_SYS_ADMIN);
  if ((capabilityMask('CapEff') & needed) !== needed) return 'it lacks CAP_SYS_ADMIN or CAP_NET_ADMIN';
  const wrong = NAMES.find((name) => chosen[name] && !locate(chosen[name]));
  if (wrong) return `its --${wrong}, ${chosen[wrong]}, is not a program`;
  const { tools, missing } = lookForTools(chosen);
  return missing.length > 0 ? `it lacks ${missing.join(', ')}` : (tools as Tools);
}
