import { open } from 'node:fs/promises';
import { isIPv6, SocketAddress } from 'node:net';
import { endianness } from 'node:os';
import { type Address, plainAddress } from './addresses.js';

const LISTEN = '0A';

export interface Listener extends Address {
  readonly inode: string;
}

/** The kernel prints an address as 32-bit words in the machine's byte order. */
function hostOf(hex: string): string {
  const bytes = Buffer.from(hex, 'hex');
  if (endianness() === 'LE') bytes.swap32();
  const long = bytes.length === 4 ? bytes.join('.') : bytes.toString('hex').replace(/(.{4})(?=.)/g, '$1:');
  return isIPv6(long) ? plainAddress(new SocketAddress({ address: long, family: 'ipv6' }).address) : long;
}

async function listenersIn(table: string): Promise<Listener[]> {
  const found: Listener[] = [];
  const file = await open(table);
  try {
    for await (const line of file.readLines({ autoClose: false })) {
      const fields = line.trim().split(/\s+/);
      if (fields[0] === 'sl') continue;
      // Listeners come first, and a busy machine has a great many connections after them.
      if (fields[3] !== LISTEN) break;
      const [host, port] = fields[1]!.split(':');
      found.push({ host: hostOf(host!), port: parseInt(port!, 16), inode: fields[9]! });
    }
  } finally {
    await file.close();
  }
  return found;
}

/** The TCP sockets that listen in the network namespace of a process, or none if Linux does not tell. */
export async function listenersAround(pid: number | 'self'): Promise<Listener[]> {
  const tables = ['tcp', 'tcp6'].map((name) => listenersIn(`/proc/${pid}/net/${name}`).catch(() => []));
  return (await Promise.all(tables)).flat();
}
